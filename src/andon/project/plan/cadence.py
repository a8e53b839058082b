"""Plans that other tools keep: cadence's raf.yaml, and any that cadence.yaml maps onto it."""

import re
from functools import partial
from pathlib import Path
from typing import Annotated

import yaml
from msgspec import Meta
from msgspec.structs import replace

from andon.core.errors import UsageError
from andon.core.settings import Frozen
from andon.core.ticket import STATUSES
from andon.project.documents import Document, Text, did_you_mean, is_null, plain
from andon.project.files import Place, read_bytes
from andon.project.plan.entry import Entry, read_day

CONFIG = "cadence.yaml"
PLACES = (".cadence/raf.yaml", "docs/plan/raf.yaml")

_FIELDS = (*Entry.__struct_fields__, "parent", "public")
_ANDONS_OWN = frozenset({"body", "priority", "flow", "budget", "hold"})
_ONLY_SHOWN = frozenset({"review", "ux", "last", "created", "started", "finished"})
_ONLY_IF_MAPPED = _ANDONS_OWN | {"spec", "tasks", "uses", "components", "local", "review", "ux"}
"""Under these names another tool may well mean something else."""


class Cadence(Frozen, frozen=True):
    """`plan:` in cadence.yaml."""

    path: Text | None = None
    since: str = ""
    files: tuple[str, ...] = ()
    lots: str | None = None
    fields: dict[str, tuple[str, ...]] = {}
    statuses: dict[str, tuple[str, ...]] = {}
    estimates: dict[str, Annotated[float, Meta(gt=0, description="a number of days above 0")]] = {}

    @property
    def is_foreign(self) -> bool:
        return bool(self.lots or self.fields or self.statuses or self.estimates)


class _Config(Frozen, frozen=True):
    plan: Text | Cadence = Cadence()


def read_cadence(root: Path) -> Cadence:
    if not _may_name_a_plan(root / CONFIG):
        return Cadence()
    document = Document.read(root / CONFIG, CONFIG, tolerant=True)
    plan = document.parse(_Config).plan
    cadence = Cadence(plan) if isinstance(plan, str) else plan
    for key, given, known in (("fields", cadence.fields, _FIELDS), ("statuses", cadence.statuses, STATUSES)):
        if unknown := next((name for name in given if name not in known), None):
            raise document.fault(("plan", key, unknown), "unknown key.", did_you_mean(unknown, known))
    meanings: dict[str, str] = {}
    for ours, theirs in cadence.statuses.items():
        for name in theirs:
            if meanings.setdefault(name.lower(), ours) != ours:
                cause = f"'{name}' stands for {meanings[name.lower()]} already."
                raise document.fault(("plan", "statuses", ours), cause, "Keep it under one status.")
    return replace(cadence, since=read_day(cadence.since, partial(document.fault, ("plan", "since"))))


def _may_name_a_plan(path: Path) -> bool:
    """Other products have a cadence.yaml too, which need not even be plain YAML."""
    if not path.is_file():
        return False
    return bool(re.search(rb"(?i)\bplan\W?:", read_bytes(path, CONFIG).replace(b"\0", b"")))


def archives(plan: Path) -> list[Path]:
    """Where `raf archive` moves finished tickets, which others may still come after."""
    return sorted(plan.parent.glob("archive/[0-9][0-9][0-9][0-9].yaml"))


def lenient(document: Document, node: yaml.MappingNode, place: Place) -> yaml.MappingNode:
    """Without what cadence would pass over and andon cannot read. A malformed gate stays, and never opens."""
    pairs = []
    for name, (key, value) in document.pairs(node, place).items():
        if name == "gate" and not _reads(Document("", value), key):
            value = yaml.MappingNode("", [], value.start_mark)
        elif name in _ANDONS_OWN or (name in _ONLY_SHOWN and not isinstance(value, yaml.ScalarNode)):
            if not _reads(Document("", value, tolerant=True), key):
                continue
        elif name in ("review", "ux"):
            continue
        pairs.append((key, value))
    return yaml.MappingNode("", pairs, node.start_mark)


def translated(cadence: Cadence, document: Document, node: yaml.MappingNode, place: Place) -> yaml.MappingNode:
    """A foreign entry under raf.yaml's keys. Each value keeps its place in the file, for any fault to name."""
    given = {name: value for name, (_, value) in document.pairs(node, place).items() if not is_null(value)}
    pairs = []
    for field in _FIELDS:
        keys = cadence.fields.get(field, () if field in _ONLY_IF_MAPPED else (field,))
        value = next((given[key] for key in map(plain, keys) if key in given), None)
        if isinstance(value, yaml.ScalarNode):
            try:
                value = yaml.ScalarNode("", _translate(cadence, field, value.value), value.start_mark, style='"')
            except LookupError as table:
                cause = f"the {field} '{value.value}' means nothing to andon."
                raise document.fault(place, cause, f"Add it under plan.{table} in {CONFIG}.", value) from None
        if value:
            pairs.append((yaml.ScalarNode("", field, value.start_mark), value))
    return yaml.MappingNode("", pairs, node.start_mark)


def _translate(cadence: Cadence, field: str, text: str) -> str:
    if field == "status":
        meant = [ours for ours, theirs in cadence.statuses.items() if text.lower() in map(str.lower, theirs)]
        if not meant and text.lower() not in STATUSES:
            raise LookupError("statuses")
        return meant[0] if meant else text
    if field == "estimate":
        if text not in cadence.estimates and not text[:1].isdigit():
            raise LookupError("estimates")
        return str(cadence.estimates.get(text, text))
    return str(text.lower() == "true") if field == "spec" else text


def _reads(value: Document, key: yaml.ScalarNode) -> bool:
    anyone = (yaml.ScalarNode("", "id"), yaml.ScalarNode("", "x"))
    try:
        value.convert(yaml.MappingNode("", [anyone, (key, value.root)]), Entry)
    except UsageError:
        return False
    return True
