"""The flows that can be run here, with what the journal knows of each."""

from collections import defaultdict
from pathlib import Path

from msgspec import Struct

from andon.api.flows.loading import root_of
from andon.api.session import Session
from andon.core.errors import UsageError
from andon.core.stats import Fact, Tally
from andon.project.flows import BUILTIN, catalogue, flow_files, read_flow
from andon.project.flows.paths import BLUEPRINT, is_blueprint


class Measures(Struct):
    runs: int
    finished: int
    """Those that reached the end of the flow."""
    calls: int
    escalations: int
    tokens: int
    usd: float | None


class Entry(Struct):
    name: str
    origin: str
    """`built-in`, `project`, or `installed` for the project's copy of a built-in one."""
    kind: str
    file: str
    description: str = ""
    version: str = "0.0.0"
    compatible: dict[str, str | None] = {}
    roles: list[str] = []
    needs: list[str] = []
    measures: Measures | None = None
    fault: str | None = None


def entries(session: Session, words: str = "") -> list[Entry]:
    """With `words`, those that hold them all in their name or their text. A broken flow is listed with its fault."""
    root, runs = root_of(session), defaultdict[str, list[list[Fact]]](list)
    for project, flow, facts in session.records.facts() if session.is_in_project else ():
        if project == session.project:
            runs[flow].append(facts)
    installed, found = {copy.name for copy in catalogue.copies(root)}, []
    for name, path in sorted(_files(session, root).items()):
        if all(word in f"{name} {catalogue.read(path)}".lower() for word in words.lower().split()):
            origin = "built-in" if path.is_relative_to(BUILTIN) else "installed" if name in installed else "project"
            entry = Entry(name, origin, "blueprint" if is_blueprint(path) else "flow", str(path))
            try:
                _fill_in(entry, session, runs)
            except UsageError as error:
                entry.fault = f"{error.cause} {error.remedy}"
            found.append(entry)
    return found


def _files(session: Session, root: Path) -> dict[str, Path]:
    """A blueprint that has no name here is listed by its path."""
    files = flow_files(root)
    if session.is_in_project:
        git = session.checkouts[session.project].repository.git.with_env(GIT_LITERAL_PATHSPECS="0")
        paths = git("ls-files", "-z", "--cached", "--others", "--exclude-standard", f"*{BLUEPRINT}").split("\0")
        files |= {path: root / path for path in paths if (root / path).is_file() and root / path not in files.values()}
    return files


def _fill_in(entry: Entry, session: Session, runs: dict[str, list[list[Fact]]]) -> None:
    flow = read_flow(root_of(session), entry.file)
    entry.description, entry.version, entry.roles = flow.description, flow.version or entry.version, flow.roles()
    entry.compatible = {"min": flow.about.get("kitMin"), "max": flow.about.get("kitMax")}
    entry.needs = flow.about.get("needs", "").replace(",", " ").split()
    entry.measures = _measure(runs[flow.name]) if flow.name in runs else None


def _measure(runs: list[list[Fact]]) -> Measures:
    tally = Tally.of(facts := [fact for run in runs for fact in run])
    return Measures(
        runs=len(runs),
        finished=sum(fact.has_finished for fact in facts),
        calls=tally.calls,
        escalations=sum(fact.escalations for fact in facts),
        tokens=tally.usage.tokens,
        usd=tally.usage.usd,
    )
