"""The geometry of the timeline and the charts, in percent. Templates draw them as SVG."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from andon.api.timeline import Stretch
from andon.core.stats import Tally
from andon.core.units import Usage, format_seconds, format_tokens

_TICKS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 21600, 43200)
_MOST_TICKS = 5


class Bar(NamedTuple):
    label: str
    text: str
    share: float


class Chart(NamedTuple):
    title: str
    total: str
    bars: list[Bar]


def of(rows: Sequence[tuple[str, Tally, float]]) -> list[Chart]:
    """Each row is a label, the work done, and the seconds waited."""

    def chart(title: str, size: Callable[[Tally, float], float], text: Callable[[Tally, float], str]) -> Chart:
        most = max((size(tally, waited) for _, tally, waited in rows), default=0) or 1
        bars = [Bar(label, text(done, waited), 100 * size(done, waited) / most) for label, done, waited in rows]
        return Chart(title, text(whole, sum(waited for *_, waited in rows)), bars)

    tallies = [tally for _, tally, _ in rows]
    whole = Tally(fixes=sum(each.fixes for each in tallies), usage=sum((each.usage for each in tallies), Usage()))
    return [
        chart("Tokens", lambda tally, _: tally.usage.tokens, lambda tally, _: format_tokens(tally.usage.tokens)),
        chart("Money", lambda tally, _: tally.usage.known_usd, lambda tally, _: tally.usage.in_money("unknown")),
        chart("Fixes", lambda tally, _: tally.fixes, lambda tally, _: str(tally.fixes)),
        chart("Waits", lambda _, waited: waited, lambda _, waited: format_seconds(waited)),
    ]


class Axis(NamedTuple):
    start: float
    length: float

    @classmethod
    def over(cls, stretches: Iterable[Stretch]) -> "Axis":
        moments = [moment for each in stretches for moment in (each.start, each.end)] or [time.time()]
        return cls(min(moments), max(1.0, max(moments) - min(moments)))

    def at(self, moment: float) -> float:
        return round(100 * min(1, max(0, (moment - self.start) / self.length)), 2)

    def ticks(self) -> list[tuple[float, str]]:
        least = self.length / _MOST_TICKS
        step = next((each for each in _TICKS if each >= least), 86400 * math.ceil(least / 86400))
        form = "%H:%M:%S" if step < 60 else "%H:%M" if step < 21600 else "%b %d %H:%M"
        moments = range(math.ceil(self.start / step) * step, int(self.start + self.length) + 1, step)
        return [(self.at(moment), time.strftime(form, time.localtime(moment))) for moment in moments]
