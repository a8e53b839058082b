"""What makes a well-formed plan a wrong one."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import yaml

from andon.core.errors import UsageError
from andon.core.text import listed
from andon.core.ticket import fault_in_id
from andon.core.units import Budget
from andon.project.documents import Document, did_you_mean
from andon.project.plan.entry import Entry


class Written(NamedTuple):
    """An entry, and where it stands."""

    entry: Entry
    document: Document
    node: yaml.MappingNode

    def fault(self, key: str, cause: str, remedy: str) -> UsageError:
        node = next((name for name, _ in self.node.value if name.value.lower() == key), self.node)
        return self.document.fault((), cause, remedy, node)


def by_id(entries: Sequence[Written], *, is_own: bool) -> dict[str, Written]:
    """Refuses a plan that no wave could work through."""
    known: dict[str, Written] = {}
    for written in entries:
        _check_alone(written, is_own)
        if (first := known.setdefault(written.entry.id, written)) is not written:
            place = f"{first.document.name}:{first.node.start_mark.line + 1}"
            raise written.fault("id", f"the id {written.entry.id} is taken, at {place}.", "Give each ticket its own.")
    for name, written in known.items():
        for other in written.entry.after:
            if other not in known:
                others = [each for each in known if each != name]
                remedy = did_you_mean(other, others) if others else "Add that ticket first."
                remedy = f"Write a list: after: [{other}]" if "," in other else remedy
                raise written.fault("after", f"{name} comes after '{other}', which is not in the plan.", remedy)
    if cycle := _find_cycle({name: written.entry.after for name, written in known.items()}):
        chain = " after ".join([*listed(cycle, 12), cycle[0]]).replace(" after and ", " after ")
        raise known[cycle[0]].fault("after", f"a cycle: {chain}.", "Take one of these out of its `after`.")
    return known


def _check_alone(written: Written, is_own: bool) -> None:
    entry = written.entry
    if fault := fault_in_id(entry.id):
        raise written.fault("id", f"'{entry.id[:90]}' cannot be an id: {fault}.", "Try one such as T1 or word-count.")
    if is_own and not (entry.title.strip() or entry.goal.strip()):
        raise written.fault("title", f"{entry.id} has no title.", "Say what to do: title: …")
    if entry.screen and not entry.visible:
        raise written.fault("screen", f"{entry.id} has a screen and is not visible.", "Set `visible`, or no `screen`.")
    if is_own and entry.gate and not entry.gate.is_sound:
        remedy = "Write {count: 3, spec: true} or {count: 3, screen: page}."
        raise written.fault("gate", f"the gate of {entry.id} could never open.", remedy)
    if entry.budget and not ((budget := Budget.parse(entry.budget)).tokens or budget.usd):
        raise written.fault("budget", f"the budget of {entry.id} is nothing.", "Write an amount such as 800k or 5usd.")
    if is_own and len({task.id for task in entry.tasks}) < len(entry.tasks):
        raise written.fault("tasks", f"two sub-tasks of {entry.id} have the same id.", "Give each its own.")


def _find_cycle(after: Mapping[str, Sequence[str]]) -> list[str] | None:
    """Each comes after the next, from the one that stands first in the plan."""
    try:
        TopologicalSorter({name: others for name, others in after.items() if others}).prepare()
    except CycleError as error:
        cycle: list[str] = error.args[1][:0:-1]
        start = cycle.index(next(filter(set(cycle).__contains__, after)))
        return cycle[start:] + cycle[:start]
    return None
