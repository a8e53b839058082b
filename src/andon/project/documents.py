"""Reads the YAML that users write into typed structures, naming the file, line and cause of any fault.

Scalars stay text until a type asks for more, so `1.10` and `no` mean what was typed.
"""

import operator
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import yaml
from msgspec import Struct
from msgspec import inspect as types

from andon.core.errors import UsageError
from andon.core.text import listed

T = TypeVar("T")
Place = tuple[str | int, ...]

MOST_BYTES = 4 * 2**20
MOST_DEPTH = 40
MOST_VALUES = 500_000
_NULLS = ("", "~", "null", "Null", "NULL")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_SYNTAX_REMEDIES = {
    rb"(?m)^<{7} ": "Settle the merge conflict that is marked in it.",
    rb"\A\s*```": "Remove the Markdown fence around it.",
    rb"(?m)^ *\t": "Indent with spaces, not tabs.",
    rb"(?m)(^ *|:)\xc2\xa0": "Replace its no-break spaces with plain ones.",
    rb"": "Check the indentation, and put quotes around a value that holds ': ' or starts with a sign.",
}
_USERS_OWN = ("notices", "signing_key")
_INSTEAD = {
    ("Step", "run"): "A command is a check: write check: {run: …}.",
    **{("Step", key): "Did you mean 'after'?" for key in ("needs", "depends", "depends_on", "requires")},
    **{("Settings", key): "It is yours alone, and goes in ~/.config/andon/settings.yaml." for key in _USERS_OWN},
    ("ForgeSettings", "token"): "A token stays out of the repository: andon doctor names the variable for it.",
}
"""For keys that other tools have taught, by the structure that lacks them."""
_SCALAR_NAMES = {
    types.StrType: "text",
    types.IntType: "a whole number",
    types.FloatType: "a number",
    types.BoolType: "true or false",
}


def did_you_mean(word: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    choices = list(known)
    by_lower = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(word.lower(), by_lower, n=1)
    return f"Did you mean '{by_lower[nearest[0]]}'?" if nearest else f"Use one of: {', '.join(listed(choices, 20))}."


def is_null(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and node.value in _NULLS


class Document(Struct):
    name: str
    root: yaml.Node
    tolerant: bool = False
    """Whether unknown keys are passed over, as formats that other tools own require."""

    @classmethod
    def read(cls, path: Path, name: str, *, tolerant: bool = False) -> "Document":
        try:
            with path.open("rb") as file:
                content = file.read(MOST_BYTES + 1)
        except OSError as error:
            raise UsageError(f"{name}: {error.strerror}.", "Check its path and its permissions.") from None
        if len(content) > MOST_BYTES:
            raise UsageError(f"{name} is larger than {MOST_BYTES // 2**20} MB.", "Split it, or remove what is done.")
        return cls.of(content, name, tolerant=tolerant)

    @classmethod
    def of(cls, content: bytes, name: str, *, tolerant: bool = False) -> "Document":
        try:
            _refuse_excess(content, name)
            root = yaml.compose(content, yaml.CBaseLoader)
        except yaml.MarkedYAMLError as error:
            begun = f" {error.context} from line {_line(error.context_mark)}" if error.context_mark else ""
            remedy = next(text for sign, text in _SYNTAX_REMEDIES.items() if re.search(sign, content))
            cause = f"{name}:{_line(error.problem_mark)}: not valid YAML: {error.problem}{begun}."
            raise UsageError(cause, remedy) from None
        except yaml.reader.ReaderError as error:
            raise UsageError(f"{name}: byte {error.position}: {error.reason}.", "Save it as UTF-8 text.") from None
        return cls(name, root or yaml.ScalarNode("", ""), tolerant)

    def parse(self, shape: type[T]) -> T:
        root = yaml.MappingNode("", [], self.root.start_mark) if is_null(self.root) else self.root
        return self.convert(root, shape)

    def convert(self, node: yaml.Node, shape: type[T], place: Place = ()) -> T:
        return cast(T, self._convert(node, _describe(cast(Any, shape)), place))

    def fault(self, place: Place, cause: str, remedy: str, node: yaml.Node | None = None) -> UsageError:
        mark = (node or self._find(place)).start_mark
        where = "".join(f"[{key + 1}]" if isinstance(key, int) else f".{key}" for key in place).lstrip(".")
        return UsageError(f"{self.name}:{_line(mark)}: {where}{': ' * bool(where)}{cause}", remedy)

    def _find(self, place: Place) -> yaml.Node:
        node = found = self.root
        for key in place:
            if isinstance(node, yaml.MappingNode):
                named = (pair for pair in node.value if _plain(pair[0].value) == _plain(str(key)))
                found, node = next(named, (found, node))
            elif isinstance(node, yaml.SequenceNode) and isinstance(key, int):
                node = found = node.value[key]
        return found

    def _convert(self, node: yaml.Node, shape: types.Type, place: Place) -> object:
        options = shape.types if isinstance(shape, types.UnionType) else (shape,)
        for option in options:
            bare = option.type if isinstance(option, types.Metadata) else option
            if isinstance(node, yaml.MappingNode):
                if isinstance(bare, types.StructType):
                    return self._struct(node, bare, place)
                if isinstance(bare, types.DictType):
                    return {
                        key.value: self._convert(value, bare.value_type, (*place, key.value))
                        for key, value in self.pairs(node, place)
                    }
            elif isinstance(node, yaml.SequenceNode):
                if isinstance(bare, types.VarTupleType):
                    return tuple(self._convert(v, bare.item_type, (*place, i)) for i, v in enumerate(node.value))
            elif (value := _scalar(node.value, bare)) is not None:
                return value
        for option in options:
            if is_null(node) and isinstance(option, types.StructType):
                return self._struct(yaml.MappingNode("", [], node.start_mark), option, place)
            # One value where a list is wanted is a list of one.
            if isinstance(option, types.VarTupleType) and not is_null(node):
                return (self._convert(node, option.item_type, place),)
        found = "a mapping" if isinstance(node, yaml.MappingNode) else "a list"
        if isinstance(node, yaml.ScalarNode):
            found = "nothing" if is_null(node) else f"'{node.value[:60]}'"
        wanted = " or ".join(dict.fromkeys(filter(None, map(_name, options))))
        raise self.fault(place, f"found {found}.", f"Write {wanted}.", node)

    def _struct(self, node: yaml.MappingNode, shape: types.StructType, place: Place) -> object:
        fields = {_plain(field.encode_name): field for field in shape.fields}
        values: dict[str, object] = {}
        for key, value in self.pairs(node, place):
            if not (field := fields.get(_plain(key.value))):
                if self.tolerant:
                    continue
                known = (field.encode_name for field in shape.fields)
                remedy = _INSTEAD.get((shape.cls.__name__, _plain(key.value))) or did_you_mean(key.value, known)
                raise self.fault(place, f"unknown key '{key.value}'.", remedy, key)
            if field.name in values:
                raise self.fault(place, f"'{key.value}' is given twice.", "Keep one.", key)
            if not is_null(value):
                values[field.name] = self._convert(value, field.type, (*place, field.encode_name))
        for field in shape.fields:
            if field.required and field.name not in values:
                raise self.fault(place, f"'{field.encode_name}' is missing.", f"Add {field.encode_name}: …", node)
        return shape.cls(**values)

    def pairs(self, node: yaml.MappingNode, place: Place) -> list[tuple[yaml.ScalarNode, yaml.Node]]:
        """A mapping's entries, with those that `<<` merges in."""
        own: dict[str, tuple[yaml.ScalarNode, yaml.Node]] = {}
        merged: dict[str, tuple[yaml.ScalarNode, yaml.Node]] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.fault(place, "a key is not text.", "Put quotes around a value that starts with '{'.", key)
            if key.value == "<<" and isinstance(value, yaml.MappingNode):
                merged |= {pair[0].value: pair for pair in self.pairs(value, place)}
            elif key.value in own:
                raise self.fault(place, f"'{key.value}' is given twice.", "Keep one.", key)
            else:
                own[key.value] = key, value
        return list((merged | own).values())


def _refuse_excess(content: bytes, name: str) -> None:
    """Before the tree is built: nesting would overflow the stack, and aliases can stand for billions of values."""
    total, sizes = 0, dict[str | None, int]()
    open_collections: list[tuple[str | None, int]] = []
    for event in yaml.parse(content, yaml.CBaseLoader):
        if (tag := getattr(event, "tag", None)) and not tag.startswith("tag:yaml.org"):
            # Dropped in silence, the `!` of `! grep …` would turn a check into its opposite.
            raise UsageError(
                f"{name}:{_line(event.start_mark)}: YAML takes '{tag}' for a tag.", "Put the value in quotes."
            )
        # An alias to a collection that is still open would contain itself.
        total += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, total))
            sizes[event.anchor] = MOST_VALUES
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_collections.pop()
            sizes[anchor] = total - before
        if len(open_collections) > MOST_DEPTH or total > MOST_VALUES:
            excess = f"more than {MOST_VALUES:,} values" if total > MOST_VALUES else f"over {MOST_DEPTH} levels deep"
            raise UsageError(f"{name}:{_line(event.start_mark)}: {excess}.", "Flatten it, and use fewer aliases.")


_describe = cache(types.type_info)


def _line(mark: Any) -> int:
    return mark.line + 1 if mark else 1


def _plain(key: str) -> str:
    return key.lower().replace("-", "_")


def _scalar(text: str, shape: types.Type) -> object:
    """None if the text is no value of that type."""
    if isinstance(shape, types.LiteralType):
        return text.lower() if text.lower() in shape.values else None
    if isinstance(shape, types.BoolType):
        return _BOOLEANS.get(text.lower())
    if isinstance(shape, types.StrType):
        return text if "\0" not in text and (not shape.pattern or re.search(shape.pattern, text)) else None
    if isinstance(shape, types.IntType | types.FloatType):
        try:
            number = int(text) if isinstance(shape, types.IntType) else float(text)
        except ValueError:
            return None
        bounds = ((operator.gt, shape.gt), (operator.ge, shape.ge), (operator.le, shape.le), (operator.lt, 1e15))
        return number if all(bound is None or holds(number, bound) for holds, bound in bounds) else None
    return None


def _name(shape: types.Type) -> str | None:
    if isinstance(shape, types.Metadata):
        return (shape.extra_json_schema or {}).get("description") or _name(shape.type)
    if isinstance(shape, types.LiteralType):
        return " or ".join(f"'{value}'" for value in shape.values)
    if isinstance(shape, types.StructType):
        return f"a mapping ({shape.fields[0].encode_name}: …)"
    if isinstance(shape, types.DictType):
        return "a mapping (name: …)"
    if isinstance(shape, types.VarTupleType):
        return "a list ([one, two])"
    return next((name for kind, name in _SCALAR_NAMES.items() if isinstance(shape, kind)), None)
