"""Durations, sizes and amounts, as people type and read them."""

import re
from typing import Annotated

from msgspec import Meta, Struct

_PART = r"\d{1,6}(?:\.\d+)?\s*(?:s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)"
# No two runs of spaces may meet in these, or a long one would take quadratic time.
_DURATION = rf"(?i)^\s*(?:\d{{1,6}}(?:\.\d+)?\s*|(?:{_PART}\s*){{1,4}})$"
_AMOUNT = r"(?i)^\s*(\$(?!.*[a-z]))?(\d{1,12}(?:\.\d+)?)(?:\s*(k|m|usd|\$))?\s*$"
_SIZE = r"(?i)^\s*([1-9]\d{0,5}(?:\.\d+)?|0\.0*[1-9]\d*)\s*([mgt])(?:i?b)?\s*$"
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}

Duration = Annotated[str, Meta(pattern=_DURATION, description="a duration such as 90s, 10m or 2h")]
Amount = Annotated[str, Meta(pattern=_AMOUNT, description="an amount such as 800k, 1.5M or 5usd")]
Size = Annotated[str, Meta(pattern=_SIZE, description="a size such as 500MB or 16GB")]


def size_in_bytes(size: str) -> int:
    match = re.match(_SIZE, size)
    if not match:
        raise ValueError(f"'{size}' is not a size such as 500MB or 16GB")
    return int(float(match[1]) * (1 << {"m": 20, "g": 30, "t": 40}[match[2].lower()]))


def format_size(size: int) -> str:
    return f"{size / (1 << 30):.3g}GB" if size >= 1 << 30 else f"{size >> 20}MB" if size >> 20 else f"{size >> 10}kB"


def seconds(duration: str) -> float:
    if not re.match(_DURATION, duration):
        raise ValueError(f"'{duration}' is not a duration such as 90s, 10m or 2h")
    parts = re.findall(r"([\d.]+)\s*([a-z]?)", duration.casefold())
    return sum(float(number) * _SECONDS[unit or "s"] for number, unit in parts)


def format_seconds(elapsed: float) -> str:
    minutes, rest = divmod(round(elapsed), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}m"
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"


def format_tokens(tokens: int) -> str:
    for size, suffix in ((1_000_000, "M"), (1_000, "k")):
        if tokens >= size * 0.9995:
            return f"{float(f'{tokens / size:.3g}'):g}{suffix}"
    return str(tokens)


def in_tokens(tokens: int) -> str:
    return f"{format_tokens(tokens)} token{'s' * (tokens != 1)}"


def format_usd(usd: float | None) -> str:
    return "cost unknown" if usd is None else f"${usd:.2f}"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


class Usage(Struct, frozen=True, omit_defaults=True):
    """`tokens` counts input, cache writes and output. `usd` is None when unknown, which is not zero."""

    tokens: int = 0
    cache_reads: int = 0
    usd: float | None = 0.0
    priced: float = 0.0
    unpriced: int = 1
    """These two tell of an unknown `usd`: what the rest cost, and how many amounts had no price."""

    @property
    def known_usd(self) -> float:
        return self.priced if self.usd is None else self.usd

    @property
    def unknowns(self) -> int:
        return self.unpriced if self.usd is None else 0

    @classmethod
    def of(cls, tokens: int, cache_reads: int, known_usd: float, unknowns: int) -> "Usage":
        return cls(tokens, cache_reads, None, known_usd, unknowns) if unknowns else cls(tokens, cache_reads, known_usd)

    def __add__(self, other: "Usage") -> "Usage":
        tokens, cache_reads = self.tokens + other.tokens, self.cache_reads + other.cache_reads
        return Usage.of(tokens, cache_reads, self.known_usd + other.known_usd, self.unknowns + other.unknowns)

    def in_money(self, unknown: str = "?", among: int = 1) -> str:
        if self.unknowns and not self.known_usd:
            return unknown
        return "≥ " * bool(self.unknowns) + format_usd(self.known_usd / among)


class Budget(Struct, frozen=True, omit_defaults=True):
    """A ceiling in tokens, in money, or both."""

    tokens: int | None = None
    usd: float | None = None
    excused: int = 0
    """How many unknown costs there had been when a human gave this amount."""

    @classmethod
    def parse(cls, text: str) -> "Budget":
        match = re.match(_AMOUNT, text)
        if not match:
            raise ValueError(f"'{text}' is not an amount such as 800k, 1.5M or 5usd")
        number, unit = float(match[2]), (match[3] or "").lower()
        if match[1] or unit in ("usd", "$"):
            return cls(usd=number)
        return cls(tokens=round(number * {"k": 1e3, "m": 1e6, "": 1}[unit]))

    def is_blind(self, spent: Usage) -> bool:
        return self.usd is not None and spent.unknowns > self.excused

    def is_reached(self, spent: Usage, share: float = 1.0) -> bool:
        """An unknown cost counts as reached: unknown is not zero."""
        if self.is_blind(spent) or (self.usd is not None and spent.known_usd >= self.usd * share):
            return True
        return self.tokens is not None and spent.tokens >= self.tokens * share

    def __str__(self) -> str:
        tokens = [] if self.tokens is None else [in_tokens(self.tokens)]
        return " and ".join(tokens + ([] if self.usd is None else [format_usd(self.usd)]))


def cost(usage: Usage) -> str:
    money = usage.in_money("cost unknown")
    return money if usage.unknowns and not usage.tokens else f"{in_tokens(usage.tokens)}, {money}"
