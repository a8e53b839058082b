"""What stands above a diff, as lines for `show` and `review` alike."""

from collections.abc import Iterable, Iterator

from andon.api.reading import Reading
from andon.api.reading.diff import FileDiff
from andon.api.reading.sections import Remark, Section
from andon.cli.terminal import Line, Styled, dim, paragraph, quoted, state
from andon.core.change import HOME

SIGN_STYLES = {"+": "green", "-": "red"}
TONE_STYLES = {"plain": "", "good": "green", "warning": "yellow", "bad": "red", "quiet": "dim"}


def heading(name: str, reading: Reading) -> Iterator[Line]:
    run, standing = reading.run, reading.standing
    yield from paragraph(f"{name}  {run.ticket.title}", style="bold")
    stacked = f", on top of {', '.join(run.stacked_on)}" * bool(run.stacked_on)
    flow = f"  flow {run.flow.name}" * (run.flow.name != "change")
    yield [
        state(standing.state, standing.stop.name if standing.stop else None),
        dim(f"  {run.branch} → {run.sites[HOME].base}{stacked}{flow}  change {reading.fingerprint}"),
    ]


def told(sections: Iterable[Section]) -> Iterator[Line]:
    for section in sections:
        is_flags = section.key == "flags"
        yield from ([], [Styled(section.title, "bold red" if is_flags else "bold")])
        room = max(len(remark.mark) for remark in section.remarks)
        for remark in section.remarks:
            is_word = len(remark.mark) > 1
            mark = f"{remark.mark:<{room}}  " if is_word else f"{remark.mark} " * bool(remark.mark)
            yield from _remark(remark, f"  {'⚑ ' * is_flags}{mark}", is_word)


def _remark(remark: Remark, mark: str, is_word: bool) -> Iterator[Line]:
    """A word carries the tone alone; a sign shares it with the text."""
    style, indent = TONE_STYLES[remark.tone], " " * len(mark)
    *lines, last = paragraph(remark.text, indent, "" if is_word else style, first=Styled(mark, style or "dim"))
    yield from (*lines, [*last, dim(f"  {remark.aside}" * bool(remark.aside))])
    for detail in remark.details:
        yield from paragraph(detail, indent)
    yield from quoted(remark.output.splitlines(), indent)


def size(*files: FileDiff) -> Line:
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    return [Styled(f"+{added}", "green"), " ", Styled(f"−{removed}", "red")]
