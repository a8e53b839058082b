"""Manifests and lock files as data. An agent may have written them, so no shape is taken for granted."""

import functools
import json
import re
from collections.abc import Callable
from typing import Any

from andon.core.values import lookup

_DEEPEST = 100
# The standard readers take quadratic time for a key of very many parts, a long run of spaces, and nameless options.
_MANY_PARTS = r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){100}"""
_SPACES = r"[^\S\n]{200,}+"
_NAMELESS = r"(?m)^[^\S\n]*+(?=[=:])"


def as_text(blob: bytes | None) -> str:
    return (blob or b"").decode("utf-8-sig", errors="backslashreplace").replace("\r\n", "\n")


@functools.lru_cache(32)
def parse(name: str, text: str) -> dict[str, Any] | None:
    """None if it is malformed. Every job reads the same few, so the result is shared and nobody may change it."""
    read = _READERS.get("json" if name.endswith("Pipfile.lock") else name.rpartition(".")[2], _toml)
    try:
        data = read(text) if text else {}
    except (ValueError, RecursionError):
        return None
    return data if isinstance(data, dict) and _is_shallow(data) else None


def _toml(text: str) -> object:
    import tomllib

    return None if re.search(_MANY_PARTS, text) else tomllib.loads(text)


def _ini(text: str) -> object:
    import configparser

    sections = configparser.RawConfigParser(strict=False, allow_no_value=True, default_section="")
    try:
        sections.read_string(re.sub(_NAMELESS, r"\g<0>_", re.sub(_SPACES, " ", text)))
    except (configparser.Error, AttributeError):  # The last is its way to refuse a line that continues no value.
        return None
    return {section: dict(sections[section]) for section in sections.sections()}


def _yaml(text: str) -> object:
    """Every value is text. An alias shares what it names, so walking the result may take for ever."""
    import yaml

    try:
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError:
        return None


_READERS: dict[str, Callable[[str], object]] = {"json": json.loads, "cfg": _ini, "yaml": _yaml}


def _is_shallow(data: Any) -> bool:
    """Comparing or printing it must not exhaust the stack."""
    level = [data]
    for _ in range(_DEEPEST):
        inner = (each for outer in level for each in (outer.values() if isinstance(outer, dict) else outer))
        level = list({id(each): each for each in inner if isinstance(each, dict | list)}.values())
    return not level


def table(data: object, *keys: str) -> dict[str, Any]:
    """A nested table, or an empty one where the file has anything else."""
    return found if isinstance(found := lookup(data, *keys), dict) else {}


def pick(data: object, names: str) -> dict[str, Any]:
    return {name: value for name, value in table(data).items() if name in names.split()}


def strings(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def crate_tables(manifest: object) -> list[dict[str, Any]]:
    """The tables in which a Cargo.toml lists what it depends on."""
    owners = [manifest, *table(manifest, "target").values()]
    return [table(owner, f"{kind}dependencies") for owner in owners for kind in ("", "dev-", "build-")]


def canonical(name: str) -> str:
    """A Python package's name, as indexes compare it."""
    return re.sub(r"[-_.]+", "-", name).lower()


def requirement_lines(text: str) -> list[str]:
    """Of a requirements file: continued lines joined, and without comments or hashes."""
    lines = (re.sub(r"(^|\s)(#|--hash).*", "", line).strip() for line in text.replace("\\\n", "").splitlines())
    return [line for line in lines if line]
