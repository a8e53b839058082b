"""Changes a few values in a YAML text, and leaves every other character as it is.

To load and dump the whole file would take seconds on a large plan, and would restyle what nobody asked to change.
"""

import json
import re
from collections.abc import Mapping

import yaml

from andon.project.documents import is_null, plain

_LINE_END = re.compile(r"[^\r\n]*")
_ALIAS = re.compile(r"\s*:\s*\*[^\s,\]}]+")
_NO_WRAP = 2**30

Pair = tuple[yaml.Node, yaml.Node]


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, None if text.isprintable() else '"')


_Dumper.add_representer(str, _Dumper.represent_text)


def spell(value: object, *, in_flow: bool = False) -> str:
    """On one line, quoted only where it must be."""
    flow = in_flow or isinstance(value, list | dict)
    text = yaml.dump(
        [value], None, _Dumper, default_flow_style=flow, allow_unicode=True, width=_NO_WRAP, sort_keys=False
    )
    return text[1:-2] if flow else text[2:-1]


class Splice:
    """Nodes come from composing `text`. Changes are gathered, and made together by `result`."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._is_json = bool(re.match(r'\s*\{\s*"', text))
        self._changes: list[tuple[int, int, str]] = []

    def result(self) -> str:
        text = self._text
        for start, end, new in sorted(self._changes, key=lambda change: change[:2])[::-1]:
            text = text[:start] + new.replace("\n", self._newline) + text[end:]
        return text

    def set(self, mapping: yaml.MappingNode, key: str, value: object) -> None:
        """None takes the key out."""
        pair = find(mapping, key)
        if not pair:
            if value is not None:
                self._add_pair(mapping, key, value)
        elif value is not None or not self._remove(mapping, pair):
            end = self._end(pair)
            # A comment would become part of a text of several lines.
            is_last = not self._text[end : self._line_end(end)].strip()
            text = self._flow(value) if mapping.flow_style else _block(value, _column(pair[0]) if is_last else None)
            self._changes.append((pair[0].end_mark.index, end, f": {text}"))

    def append(self, mapping: yaml.Node, key: str, item: Mapping[str, object]) -> None:
        """To the list under `key`, in the style of its last item. The list is begun if there is none."""
        if not isinstance(mapping, yaml.MappingNode):
            lead = "\n" * bool(self._text and not self._text.endswith("\n"))
            self._insert(len(self._text), f"{lead}{key}:{_item(item, 2)}\n")
        elif not (pair := find(mapping, key)) or is_null(pair[1]) or not pair[1].value:
            self._begin_list(mapping, pair, key, item)
        elif isinstance(items := pair[1], yaml.SequenceNode):
            last, dash = items.value[-1], _column(items)
            if items.flow_style:
                self._insert(last.end_mark.index, f"{self._separator(last)}{self._flow(item)}")
            elif getattr(last, "flow_style", False):
                self._insert(self._after_block(self._end(pair), dash), f"\n{' ' * dash}- {self._flow(item)}")
            else:
                is_spaced = re.search(r"\n[ \r]*\n *- +\Z", self._text[: last.start_mark.index][-200:])
                lines = _item(item, dash, max(2, _column(last) - dash))
                self._insert(self._after_block(self._end(pair), dash), "\n" * bool(is_spaced) + lines)

    def _begin_list(self, mapping: yaml.MappingNode, pair: Pair | None, key: str, item: Mapping[str, object]) -> None:
        if mapping.flow_style:
            self.set(mapping, key, [item])
        elif pair:
            end = self._end(pair)
            self._changes.append((pair[0].end_mark.index, end, ":"))
            self._insert(self._line_end(end), _item(item, _column(pair[0]) + 2))
        else:
            column, end = _column(mapping.value[-1][0]), self._end(mapping.value[-1])
            self._insert(self._line_end(end), f"\n{' ' * column}{key}:{_item(item, column + 2)}")

    def _add_pair(self, mapping: yaml.MappingNode, key: str, value: object) -> None:
        if not mapping.value:
            self._insert(mapping.end_mark.index - 1, self._flow({key: value})[1:-1])
        elif mapping.flow_style:
            last = mapping.value[-1]
            self._insert(self._end(last), f"{self._separator(last[0])}{self._flow({key: value})[1:-1]}")
        else:
            column, end = _column(mapping.value[-1][0]), self._end(mapping.value[-1])
            self._insert(self._after_block(end, column), f"\n{' ' * column}{key}: {_block(value, column)}")

    def _remove(self, mapping: yaml.MappingNode, pair: Pair) -> bool:
        """False for the first pair, which carries the dash or the brace."""
        if not (number := mapping.value.index(pair)):
            return False
        if mapping.flow_style:
            self._changes.append((self._end(mapping.value[number - 1]), self._end(pair), ""))
        else:
            start = pair[0].start_mark.index - _column(pair[0])
            start -= 2 if self._text[start - 2 : start] == "\r\n" else 1
            self._changes.append((start, self._line_end(self._end(pair)), ""))
        return True

    def _end(self, pair: Pair) -> int:
        """Just past the value's last character. A block's own mark runs on over the comments that follow it."""
        key, value = pair
        if alias := _ALIAS.match(self._text, key.end_mark.index):
            return alias.end()
        while isinstance(value, yaml.SequenceNode) and not value.flow_style:
            value = value.value[-1]
        if isinstance(value, yaml.MappingNode) and not value.flow_style:
            return self._end(value.value[-1])
        return len(self._text[: value.end_mark.index].rstrip(" \r\n"))

    def _after_block(self, end: int, column: int) -> int:
        """The end of that line, or of the comments that are indented under it."""
        comments = re.compile(rf"[^\r\n]*(\r?\n {{{column + 1},}}#[^\r\n]*)*").match(self._text, end)
        return comments.end() if comments else end

    def _line_end(self, index: int) -> int:
        return found.end() if (found := _LINE_END.match(self._text, index)) else index

    def _separator(self, last: yaml.Node) -> str:
        before = self._text[last.start_mark.index - _column(last) : last.start_mark.index]
        return ", " if before.strip() else f",\n{before}"

    def _flow(self, value: object) -> str:
        if not self._is_json:
            return spell(value, in_flow=True)
        # YAML would read JSON's pair of escapes for one rare character as two.
        text = json.dumps(value, ensure_ascii=False)
        return "".join(c if c.isprintable() or ord(c) > 0xFFFF else f"\\u{ord(c):04x}" for c in text)

    def _insert(self, index: int, text: str) -> None:
        self._changes.append((index, index, text))


def find(mapping: yaml.MappingNode, key: str) -> Pair | None:
    return next((pair for pair in mapping.value if plain(pair[0].value) == key), None)


def _column(node: yaml.Node) -> int:
    return int(node.start_mark.column)


def _block(value: object, column: int | None) -> str:
    """Text of several lines stays readable, indented past its key's column, if it can be written so."""
    lines = value.split("\n") if isinstance(value, str) and value == value.strip() else []
    if column is None or len(lines) < 2 or not all(line.isprintable() and line == line.rstrip() for line in lines):
        return spell(value)
    return "|-" + "".join(f"\n{' ' * (column + 2)}{line}" if line else "\n" for line in lines)


def _item(item: Mapping[str, object], dash: int, offset: int = 2) -> str:
    pairs = f"\n{' ' * (dash + offset)}".join(f"{key}: {_block(value, dash + offset)}" for key, value in item.items())
    return f"\n{' ' * dash}{'-':<{offset}}{pairs}"
