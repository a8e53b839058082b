"""Adds to a plan and edits it. A draft takes the plan's place only once it reads back as it should."""

import codecs
import os
import re
import shlex
import shutil
from collections.abc import Collection, Iterable, Mapping
from datetime import date
from pathlib import Path

import yaml
from msgspec.structs import replace

from andon.core.errors import UsageError
from andon.project.documents import Document
from andon.project.files import read_bytes
from andon.project.plan import checked, no_such_ticket, parse_plan
from andon.project.plan.cadence import CONFIG
from andon.project.plan.entry import Entry
from andon.project.plan.rules import Written
from andon.project.plan.splice import Splice, find, spell

Fields = Mapping[str, object]
"""Values by their keys in the plan. None takes a key out."""

_PLACE = re.compile(r"^.*?:\d+: (\w+\[\d+\]\.)?")


class Draft:
    """One change to a plan. Its maker keeps other writers out meanwhile."""

    def __init__(self, root: Path, path: Path) -> None:
        self._root, self._path, self._name = root, path, os.path.relpath(path, root)
        content = read_bytes(path, self._name) if os.path.exists(path) else b""
        self._document = Document.of(content, self._name)
        self._plan, self._written = parse_plan(root, path, self._document)
        if self._plan.form == "foreign":
            raise UsageError(
                f"{self._name} is another tool's plan, as {CONFIG} says, and andon only reads it.",
                "Change it with that tool. A note needs no plan: andon edit ID --note TEXT",
            )
        self._encoding = "utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8"
        try:
            self._splice = Splice(content.decode(self._encoding))
        except UnicodeDecodeError:
            raise UsageError(f"{self._name} is not UTF-8, so andon cannot edit it.", "Save it as UTF-8.") from None
        self._known = {each.entry.id: each for each in self._written}

    def add(self, fields: Fields, taken: Collection[str] = ()) -> str:
        """Gives the id. `taken` are ids that have been used outside the plan."""
        is_raf = self._plan.form == "raf"
        name = fields.get("id") or _next_id(self._known, taken, self._plan.prefix, "L" if is_raf else "T")
        if name in self._known:
            remedy = f"Leave out --id, or: andon edit {shlex.quote(name)}"
            raise UsageError(f"The plan has a ticket {name} already.", remedy)
        usual = {"status": "todo", "created": date.today()} if is_raf else {}
        item = {"id": name, "title": fields.get("title"), **usual} | {k: v for k, v in fields.items() if k != "id"}
        item = {key: value for key, value in item.items() if value is not None}
        self._splice.append(self._document.root, "lots" if is_raf else "tickets", item)
        self._save(added := _entry(item))
        return added.id

    def edit(self, name: str, fields: Fields) -> str:
        """`name` is a ticket's id, or `T3/t1`."""
        parent, _, task = name.rpartition("/")
        if name not in self._known and parent in self._known:
            return self._edit_task(self._ticket(parent), task, fields)
        written, wanted = self._ticket(name), _entry({"id": name, **fields})
        for key, value in fields.items():
            self._splice.set(written.node, key, value)
        self._save(replace(written.entry, **{key: getattr(wanted, key) for key in fields}))
        return name

    def add_task(self, name: str, fields: Fields) -> str:
        written = self._ticket(name)
        _require_only(fields, ("id", "title", "status"))
        task = fields.get("id") or _next_id([task.id for task in written.entry.tasks], (), "t", "t")
        if not re.fullmatch(r"\w+([.-]\w+)*", str(task)) or any(task == each.id for each in written.entry.tasks):
            raise UsageError(f"'{task}' is taken in {name}, or is not a word.", "Leave out --id.")
        item = {"id": task, **fields}
        self._splice.append(written.node, "tasks", item)
        added = _entry({"id": name, "tasks": [item]}).tasks
        self._save(replace(written.entry, tasks=(*written.entry.tasks, *added)))
        return f"{name}/{task}"

    def _edit_task(self, written: Written, task: str, fields: Fields) -> str:
        name, tasks = written.entry.id, list(written.entry.tasks)
        if task not in (names := [each.id for each in tasks]):
            raise UsageError(f"{name} has no sub-task '{task}'.", f"See them with: andon plan {shlex.quote(name)}")
        _require_only(fields, ("title", "status"))
        number, pair = names.index(task), find(written.node, "tasks")
        if pair and isinstance(pair[1], yaml.SequenceNode):
            for key, value in fields.items():
                self._splice.set(pair[1].value[number], key, value)
        wanted = _entry({"id": name, "tasks": [{"id": task, **fields}]}).tasks[0]
        tasks[number] = replace(tasks[number], **{key: getattr(wanted, key) for key in fields})
        self._save(replace(written.entry, tasks=tuple(tasks)))
        return f"{name}/{task}"

    def _ticket(self, name: str) -> Written:
        if not (written := self._known.get(name)):
            raise no_such_ticket(name, self._known)
        if written.document is not self._document:
            raise UsageError(f"{name} is archived in {written.document.name}.", f"Bring it back with: raf todo {name}")
        return written

    def _save(self, wanted: Entry) -> None:
        target = self._path.resolve()
        draft = target.with_name(f".{target.name}.{os.getpid()}")
        try:
            if target.exists():
                # A rename would go over a file that may not be written.
                target.open("ab").close()
            target.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(self._splice.result().encode(self._encoding))
            self._verify(draft, wanted)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        except OSError as error:
            raise UsageError(f"{self._name} cannot be written: {error.strerror}.", "Check its permissions.") from None
        finally:
            if draft.exists():
                draft.unlink()

    def _verify(self, draft: Path, wanted: Entry) -> None:
        """Through an anchor, one change could reach other tickets."""
        by_hand = f"{self._name} cannot take this change without another; it is left as it was."
        try:
            plan, written = parse_plan(self._root, self._path, Document.read(draft, self._name))
        except UsageError as error:
            raise UsageError(by_hand, "Edit it by hand.", output=error.cause) from None
        try:
            entries = checked(plan, written).entries
        except UsageError as error:
            raise _refusal(error) from None
        if entries != {name: each.entry for name, each in self._known.items()} | {wanted.id: wanted}:
            raise UsageError(by_hand, "Edit it by hand: it may share its values with another ticket (& and *).")


def _entry(fields: Fields) -> Entry:
    try:
        return Document.of(spell(dict(fields)).encode(), "").parse(Entry)
    except UsageError as error:
        raise _refusal(error) from None


def _refusal(error: UsageError) -> UsageError:
    """Without its line, which is the draft's."""
    return UsageError(f"The plan is left as it was: {_PLACE.sub('', error.cause)}", error.remedy)


def _require_only(fields: Fields, allowed: tuple[str, ...]) -> None:
    if extra := [key for key in fields if key not in allowed]:
        raise UsageError(f"A sub-task has no {extra[0]}.", "Set that on its ticket, or make this a ticket of its own.")


def _next_id(names: Collection[str], taken: Iterable[str], prefix: str | None, usual: str) -> str:
    """With no prefix declared, the last numbered id shows it. `APP-007` is followed by `APP-008`."""
    numbered = [found for name in names if (found := re.fullmatch(r"(\D*)([0-9]{1,18})", name))]
    prefix = prefix or (numbered[-1][1] if numbered else usual)
    pattern = re.compile(rf"{re.escape(prefix)}([0-9]{{1,18}})")
    last = max((found[1] for name in (*names, *taken) if (found := pattern.fullmatch(name))), key=int, default="0")
    return f"{prefix}{int(last) + 1:0{len(last)}}"
