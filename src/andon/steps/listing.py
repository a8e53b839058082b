"""A run of a check that names each test. The names are kept beside its log: the journal has no use for thousands."""

from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from andon.checks.cases import asking
from andon.checks.cases.case import Case
from andon.checks.cases.printed import read_printed
from andon.checks.cases.reports import read_report
from andon.checks.text import plain
from andon.core.events import Observed
from andon.sandbox.job import Job, Mount, Sandbox
from andon.system.files import read_untrusted, remove, write_atomically

_INSIDE, _LARGEST_REPORT, _MOST_REPORTS = Path("/run/andon/reports"), 64 << 20, 200


class Listing(NamedTuple):
    observed: Observed
    cached: bool
    cases: list[Case]


def naming_tests(job: Job, sandbox: Sandbox) -> Job:
    mount = Mount(job.log.with_suffix(".reports"), _INSIDE, "write")
    mount.source.mkdir()
    command = asking.naming_tests(job.argv[-1], mount.source, sandbox.inside(mount))
    return replace(job, argv=(*job.argv[:-1], command), mounts=(*job.mounts, mount))


def save_cases(log: Path, output: str, declared: list[bytes], root: Path) -> None:
    """`declared` are the check's own JUnit reports, which stand in for all else."""
    folder, text = log.with_suffix(".reports"), plain(output)
    files = sorted(file for file in folder.iterdir() if file.suffix in (".xml", ".json"))[:_MOST_REPORTS]
    reports = declared or [read_untrusted(folder, file.name, _LARGEST_REPORT) or b"" for file in files]
    cases = [case for report in reports for case in read_report(report, str(root), text)]
    write_atomically(log.with_suffix(".json"), msgspec.json.encode(cases + ([] if declared else read_printed(text))))
    remove(folder)


def saved_cases(log: Path) -> list[Case]:
    return msgspec.json.decode(log.with_suffix(".json").read_bytes(), type=list[Case])
