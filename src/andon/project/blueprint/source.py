"""A JSON file, read strictly, which can name the line of any of its values.

A YAML reader will not do: it refuses the escapes in which JSON writers spell an emoji.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from andon.core.errors import UsageError
from andon.core.values import without_repeats
from andon.project.files import MOST_DEPTH, MOST_VALUES, Place, fault_at, read_text, spelt, too_much

T = TypeVar("T")

_BETWEEN = re.compile(r"[\s,:]*")
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]|[^\s,:\[\]{}"]+')
_NO_NUMBER = re.compile(r"-?(NaN|Infinity|\d{300}|[\d.]+[eE]\+?[1-9]\d\d)")
_NUL = re.compile(r"(?<!\\)(\\\\)*\\u0000")
_PYTHON_NAMES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}


class Source:
    def __init__(self, path: Path, name: str) -> None:
        self.name, self.text = name, read_text(path, name)
        self._refuse_excess()
        try:
            self.data: Any = json.loads(self.text, object_pairs_hook=without_repeats)
            # Half of a surrogate pair could be neither stored nor shown.
            json.dumps(self.data, ensure_ascii=False).encode()
        except UnicodeError as error:
            raise UsageError(f"{name}: {error}.", "Save it as UTF-8 text.") from None
        except json.JSONDecodeError as error:
            remedy = "JSON has double quotes, no comments, no Markdown fence, and no comma before a closing bracket."
            cause = f"not valid JSON: {error.msg}." if self.text.strip() else "it is empty."
            raise fault_at(name, error.lineno, cause, remedy) from None
        except ValueError as error:
            raise UsageError(f"{name}: not valid JSON: {error}.", "Give each key once.") from None

    def _refuse_excess(self) -> None:
        depth = values = 0
        for token in _TOKEN.finditer(self.text):
            first = self.text[start := token.start()]
            depth, values = depth + (first in "[{") - (first in "]}"), values + (first not in "]}")
            if depth > MOST_DEPTH or values > MOST_VALUES:
                raise too_much(self.name, self._line(start), depth, values)
            if _NO_NUMBER.match(token[0]):
                cause = f"not valid JSON: found {token[0]:.20}."
                raise fault_at(self.name, self._line(start), cause, "Give a finite number of ordinary size.")
            if _NUL.search(token[0]):
                raise fault_at(self.name, self._line(start), "a text holds a NUL character.", "Remove it.")
            if depth < 0:
                return

    def parse(self, shape: type[T], manual: str) -> T:
        try:
            return msgspec.convert(self.data, shape)
        except msgspec.ValidationError as error:
            cause, _, at = str(error).partition(" - at `$")
            place = tuple(int(index) if index else key for key, index in re.findall(r"\.(\w+)|\[(\d+)\]", at))
            cause = re.sub(r"\b(str|int|float|bool)\b", lambda word: _PYTHON_NAMES[word[0]], cause)
            cause = cause.replace("string` matching regex '\\\\S'", "string` that is not blank")
            raise self.fault(place, f"{cause[0].lower()}{cause[1:].replace('enum ', '')}.", manual) from None

    def fault(self, place: Place, cause: str, remedy: str) -> UsageError:
        offset = self._skip(0)
        for key in place:
            offset = next((start for name, start in self._members(offset) if name == key), offset)
        return fault_at(self.name, self._line(offset), self._where(place) + cause, remedy)

    def _where(self, place: Place) -> str:
        """A node goes by its id, if it has one."""
        node = self.data["nodes"][place[1]] if len(place) > 1 and place[0] == "nodes" else None
        is_named = isinstance(node, dict) and isinstance(name := node.get("id"), str)
        return f"node {name}: {spelt(place[2:])}" if is_named else spelt(place)

    def _members(self, offset: int) -> Iterator[tuple[str | int, int]]:
        """The key or index of each, and where its value starts."""
        opening, read, index = self.text[offset], json.JSONDecoder().raw_decode, 0
        while opening in "{[" and self.text[offset := self._skip(offset + (not index))] not in "}]":
            key, end = read(self.text, offset) if opening == "{" else (index, offset)
            yield key, self._skip(end)
            offset, index = read(self.text, self._skip(end))[1], index + 1

    def _skip(self, offset: int) -> int:
        between = _BETWEEN.match(self.text, offset)
        return between.end() if between else offset

    def _line(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1
