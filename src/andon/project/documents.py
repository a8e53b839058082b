"""Reads the YAML that users write into typed structures, naming the file, line and cause of any fault.

Scalars stay text until a type asks for more, so `1.10` and `no` mean what was typed.
"""

import operator
import re
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

import yaml
from msgspec import Meta, Struct
from msgspec import inspect as types

from andon.core.errors import UsageError
from andon.core.settings import Command
from andon.core.text import listed
from andon.project.files import MOST_BYTES, MOST_DEPTH, MOST_VALUES, Place, decoded, fault_at, read_bytes, too_much

T = TypeVar("T")
Pair = tuple[yaml.ScalarNode, yaml.Node]
Text = Annotated[str, Meta(pattern=r"\S", description="some text")]

_NULLS = ("", "~", "null", "Null", "NULL")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NO_BREAK = "Replace its no-break spaces with plain ones."
_SYNTAX_REMEDIES = {
    r"(?m)^<{7} ": "Settle the merge conflict that is marked in it.",
    r"\A.*\n\s*```": "Remove the Markdown fence around it.",
    r"\A.*another document": "Keep one document: remove that `---`.",
    r"\A.*nesting depth": f"Flatten it: a file may have {MOST_DEPTH} levels.",
    r"\A.*Unicode character escape": "Write the character itself, in place of its escape.",
    r"\A.*unknown escape": "Put a value that holds a backslash in single quotes.",
    r"(?m)^ *\t": "Indent with spaces, not tabs.",
    r"(?m)(^ *|:)\xa0": _NO_BREAK,
    r"": "Check the indentation, and put quotes around a value that holds ': ' or starts with a sign.",
}
"""By what is found in the parser's complaint, followed by the file."""
_UNQUOTED_NO_BREAK = re.compile(r"""(?m)^[^'"#\n]*\xa0""")
_PROSE = ("title", "goal", "body", "notes", "text", "prompt", "human", "statement")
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


def plain(key: str) -> str:
    return key.lower().replace("-", "_")


def is_null(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and node.value in _NULLS


class Document(Struct):
    name: str
    root: yaml.Node
    tolerant: bool = False
    """Whether unknown keys are passed over, as formats that other tools own require."""

    @classmethod
    def read(cls, path: Path, name: str, *, tolerant: bool = False) -> "Document":
        return cls.of(read_bytes(path, name), name, tolerant=tolerant)

    @classmethod
    def of(cls, content: bytes, name: str, *, tolerant: bool = False) -> "Document":
        text = decoded(content, name)
        try:
            _refuse_excess(content, name)
            root = yaml.compose(content, yaml.CBaseLoader)
        except yaml.MarkedYAMLError as error:
            said = f"{error.problem}\n{text}"
            remedy = next(remedy for sign, remedy in _SYNTAX_REMEDIES.items() if re.search(sign, said))
            begun = f", {error.context} from line {_line(error.context_mark)}" if error.context_mark else ""
            cause = f"not valid YAML: {str(error.problem).removeprefix('but ')}{begun}."
            raise fault_at(name, _line(error.problem_mark), cause, remedy) from None
        except yaml.reader.ReaderError as error:
            line = content.count(b"\n", 0, error.position) + 1
            raise fault_at(name, line, f"{error.reason}.", "Remove them, and save it as UTF-8 text.") from None
        if root and not tolerant and re.search(r"[ \t]#\d", text):
            _refuse_cut_prose(root, text.splitlines(), name)
        return cls(name, root or yaml.ScalarNode("", ""), tolerant)

    def parse(self, shape: type[T]) -> T:
        root = yaml.MappingNode("", [], self.root.start_mark) if is_null(self.root) else self.root
        return self.convert(root, shape)

    def convert(self, node: yaml.Node, shape: type[T], place: Place = ()) -> T:
        return cast(T, self._convert(node, _describe(cast(Any, shape)), place))

    def fault(self, place: Place, cause: str, remedy: str, node: yaml.Node | None = None) -> UsageError:
        return fault_at(self.name, _line((node or self._find(place)).start_mark), cause, remedy, place)

    def _find(self, place: Place) -> yaml.Node:
        node = found = self.root
        for key in place:
            if isinstance(node, yaml.MappingNode):
                named = (pair for pair in node.value if plain(str(pair[0].value)) == plain(str(key)))
                found, node = next(named, (found, node))
            elif isinstance(node, yaml.SequenceNode) and isinstance(key, int) and key < len(node.value):
                node = found = node.value[key]
        return found

    def _convert(self, node: yaml.Node, shape: types.Type, place: Place) -> object:
        if isinstance(shape, types.AnyType):
            return self._untyped(node, place)
        options = shape.types if isinstance(shape, types.UnionType) else (shape,)
        for option in options:
            bare = option.type if isinstance(option, types.Metadata) else option
            if isinstance(node, yaml.MappingNode):
                if isinstance(bare, types.StructType):
                    return self._struct(node, bare, place)
                if isinstance(bare, types.DictType):
                    return {
                        key.value: self._convert(value, bare.value_type, (*place, key.value))
                        for key, value in self.pairs(node, place, spelling=str).values()
                    }
            elif isinstance(node, yaml.SequenceNode):
                if isinstance(bare, types.VarTupleType):
                    return tuple(self._convert(v, bare.item_type, (*place, i)) for i, v in enumerate(node.value))
            elif (value := _scalar(node.value, bare)) is not None:
                if "\xa0" in node.value and option == _describe(Command) and _UNQUOTED_NO_BREAK.search(node.value):
                    raise self.fault(place, "a shell would not split this command into words.", _NO_BREAK, node)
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
            if ":\xa0" in node.value:
                raise self.fault(place, f"found {found}.", _NO_BREAK, node)
        wanted = " or ".join(dict.fromkeys(filter(None, map(_name, options))))
        raise self.fault(place, f"found {found}.", f"Write {wanted}.", node)

    def _untyped(self, node: yaml.Node, place: Place) -> object:
        """With no type to ask for, a scalar is what it looks like."""
        if not isinstance(node, yaml.ScalarNode):
            return self.convert(node, cast(Any, dict[str, Any] | tuple[Any, ...]), place)
        kinds = () if node.style else (types.IntType(), types.FloatType(), types.BoolType())
        values = (value for kind in kinds if (value := _scalar(node.value, kind)) is not None)
        return None if is_null(node) else next(values, node.value)

    def _struct(self, node: yaml.MappingNode, shape: types.StructType, place: Place) -> object:
        fields, values = _fields(shape), dict[str, object]()
        for name, (key, value) in self.pairs(node, place).items():
            if not (field := fields.get(name)):
                if self.tolerant:
                    continue
                known = (field.encode_name for field in shape.fields)
                remedy = _INSTEAD.get((shape.cls.__name__, name)) or did_you_mean(key.value, known)
                raise self.fault(place, f"unknown key '{key.value}'.", remedy, key)
            if not is_null(value):
                values[field.name] = self._convert(value, field.type, (*place, field.encode_name))
        for field in shape.fields:
            if field.required and field.name not in values:
                raise self.fault(place, f"'{field.encode_name}' is missing.", f"Add {field.encode_name}: …", node)
        return shape.cls(**values)

    def pairs(self, node: yaml.Node, place: Place = (), spelling: Callable[[str], str] = plain) -> dict[str, Pair]:
        """A mapping's entries, with those that `<<` merges in, by that spelling of their keys."""
        own, merged = dict[str, Pair](), dict[str, Pair]()
        for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
            if not isinstance(key, yaml.ScalarNode):
                raise self.fault(place, "a key is not text.", "Put quotes around a value that starts with '{'.", key)
            if key.value.startswith("\xa0"):
                raise self.fault(place, f"YAML sees no indentation before '{key.value.strip()}'.", _NO_BREAK, key)
            if key.value == "<<":
                for source in reversed(value.value) if isinstance(value, yaml.SequenceNode) else (value,):
                    if not isinstance(source, yaml.MappingNode):
                        raise self.fault(place, "`<<` merges only mappings.", "Write <<: *NAME.", key)
                    merged |= self.pairs(source, place, spelling)
            elif (name := spelling(key.value)) in own:
                raise self.fault(place, f"'{key.value}' is given twice.", "Keep one.", key)
            else:
                own[name] = key, value
        return merged | own


def _refuse_cut_prose(node: yaml.Node, lines: list[str], name: str) -> None:
    """Of `title: Fix bug #12 in the parser`, an agent would be told only `Fix bug`."""
    for entry in () if isinstance(node, yaml.ScalarNode) else node.value:
        key, value = entry if isinstance(node, yaml.MappingNode) else (node, entry)
        is_prose = isinstance(key, yaml.ScalarNode) and plain(key.value) in _PROSE
        if is_prose and isinstance(value, yaml.ScalarNode) and not value.style:
            rest = "".join(lines[value.end_mark.line : value.end_mark.line + 1])[value.end_mark.column :]
            if cut := re.match(r"\s*(#\d+)", rest):
                remedy = "Put the value in quotes. If it is a comment, put a space after the #."
                raise fault_at(name, _line(value.end_mark), f"YAML takes all from '{cut[1]}' for a comment.", remedy)
        _refuse_cut_prose(value, lines, name)


def _refuse_excess(content: bytes, name: str) -> None:
    """Before the tree is built: nesting would overflow the stack, and aliases can stand for billions of values."""
    values = characters = 0
    anchored: dict[str | None, tuple[int, int, int]] = {}
    """The values, characters and levels that each anchor stands for."""
    opened: list[tuple[str | None, int, int]] = []
    deepest = [0]
    """Within the file, and within each collection that is open."""
    for event in yaml.parse(content, yaml.CBaseLoader):
        if (tag := getattr(event, "tag", None)) and not tag.startswith("tag:yaml.org"):
            # Dropped in silence, the `!` of `! grep …` would turn a check into its opposite.
            raise fault_at(name, _line(event.start_mark), f"YAML takes '{tag}' for a tag.", "Put the value in quotes.")
        if isinstance(event, yaml.ScalarEvent):
            values, characters = values + 1, characters + len(event.value)
            anchored[event.anchor] = 1, len(event.value), 0
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values, characters))
            deepest.append(len(opened))
            # An alias to a collection that is still open would contain itself.
            values, anchored[event.anchor] = values + 1, (MOST_VALUES, 0, 0)
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, values_before, characters_before), depth = opened.pop(), deepest.pop()
            anchored[anchor] = values - values_before, characters - characters_before, depth - len(opened)
            deepest[-1] = max(deepest[-1], depth)
        elif isinstance(event, yaml.AliasEvent):
            more_values, more_characters, levels = anchored.get(event.anchor, (0, 0, 0))
            values, characters = values + more_values, characters + more_characters
            deepest[-1] = max(deepest[-1], len(opened) + levels)
        if deepest[-1] > MOST_DEPTH or values > MOST_VALUES or characters > MOST_BYTES:
            raise too_much(name, _line(event.start_mark), deepest[-1], values)


_describe = cache(types.type_info)
_FIELDS: dict[type, dict[str, types.Field]] = {}


def _fields(shape: types.StructType) -> dict[str, types.Field]:
    """From the description at hand: making one anew is slow, and a description cannot be a cache's key."""
    if shape.cls not in _FIELDS:
        _FIELDS[shape.cls] = {plain(field.encode_name): field for field in shape.fields}
    return _FIELDS[shape.cls]


def _line(mark: Any) -> int:
    return mark.line + 1 if mark else 1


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
        bounds = ((operator.gt, shape.gt), (operator.ge, shape.ge), (operator.le, shape.le))
        is_within = abs(number) < 1e15 and all(bound is None or holds(number, bound) for holds, bound in bounds)
        return number if is_within else None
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
