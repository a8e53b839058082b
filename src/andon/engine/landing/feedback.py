"""What CI and reviewers say of a pull request, as the note of a revision."""

from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from andon.checks.digest import digest
from andon.core.events import Note
from andon.core.text import escaped, fenced, listed, one_line
from andon.core.write_ups import CALL
from andon.project.forges.forge import Forge, Job, Remark

_MOST_REMARKS, _LONGEST_REMARK, _MOST_LOGS, _LOG_BYTES = 50, 4000, 3, 12_000


class Feedback(NamedTuple):
    ci: str
    note: Note | None
    heard: tuple[str, ...]
    """The ids of all that is new, whether or not it is in the note."""
    outsiders: list[str]


def gather(forge: Forge, request: int, commit: str, heard: Collection[str]) -> Feedback:
    """CI is red only once it has finished, so that one revision has all of its failures."""
    jobs, can_write = list(forge.jobs(request, commit)), cache(forge.can_write)
    ci = next((verdict for verdict in ("pending", "red", "green") if any(job.verdict == verdict for job in jobs)), "")
    failures = [job for job in jobs if ci == job.verdict == "red" and job.id not in heard]
    new = [remark for remark in forge.remarks(request) if remark.id not in heard and _asks(remark)][:_MOST_REMARKS]
    wishes = [remark for remark in new if can_write(remark.by)]
    authors = dict.fromkeys([*(remark.by.name for remark in wishes), *["CI"] * bool(failures)])
    texts = [_told(remark, is_named=len(authors) > 1) for remark in wishes]
    texts += [_failure(forge, job, len(failures)) for job in failures[:_MOST_LOGS]]
    if others := [one_line(job.name, 100) for job in failures[_MOST_LOGS:]]:
        texts.append(f"Red too: {', '.join(listed(others, 20))}.")
    return Feedback(
        ci,
        Note("\n\n".join(texts), ", ".join(authors)) if texts else None,
        (*(remark.id for remark in new), *(job.id for job in failures)),
        list(dict.fromkeys(remark.by.name for remark in new if remark not in wishes)),
    )


def _asks(remark: Remark) -> bool:
    words = remark.text.lower().split(maxsplit=1)
    return bool(words) and (remark.is_review or (words[0].rstrip(":,") == CALL and len(words) > 1))


def _told(remark: Remark, *, is_named: bool) -> str:
    text = remark.text.strip() if remark.is_review else remark.text.split(maxsplit=1)[1]
    lead = ", ".join([remark.by.name] * is_named + [f"on {one_line(remark.place)}"] * bool(remark.place))
    return f"{lead}: " * bool(lead) + escaped(text[:_LONGEST_REMARK].replace("\r\n", "\n"))


def _failure(forge: Forge, job: Job, among: int) -> str:
    output = digest(f"{job.said}\n{forge.log(job)}".strip(), limit=_LOG_BYTES // min(among, _MOST_LOGS))
    return f"CI is red on the pull request: {one_line(job.name, 100)}." + f"\n{fenced(escaped(output))}" * bool(output)
