"""What users have stored must open, whole and with the same meaning, in every later release."""

from pathlib import Path

import msgspec
from msgspec import inspect as types

from andon.core import events as e
from andon.core.grants import GrantEvent
from andon.core.wave import WaveEvent
from andon.engine.journal import FORMAT
from andon.engine.records import Relocated

STORED = e.RunEvent | WaveEvent | GrantEvent | e.Observed | e.BaseTried | e.Noted | Relocated


def fields_of(shape, found):
    """A line for each stored field, with the default that an event which leaves it out stands for."""
    if isinstance(shape, types.StructType):
        name = shape.tag or shape.cls.__name__
        if name not in found:
            found[name] = [name, *(f"{name}.{field.encode_name}{_default(field)}" for field in shape.fields)]
            for field in shape.fields:
                fields_of(field.type, found)
    for inner in (
        *getattr(shape, "types", ()),
        *(getattr(shape, key, None) for key in ("type", "item_type", "value_type")),
    ):
        if inner:
            fields_of(inner, found)
    return found


def _default(field):
    if field.required:
        return ""
    value = field.default_factory() if field.default is msgspec.NODEFAULT else field.default
    return f" = {msgspec.json.encode(value).decode()}"


def current_format():
    return {line for lines in fields_of(types.type_info(STORED), {}).values() for line in lines}


def test_no_stored_name_or_default_has_changed():
    released = set(Path(__file__).with_name(f"format-{FORMAT}.txt").read_text().splitlines())
    assert released - current_format() == set(), "this needs a new FORMAT, and a migration"
    assert current_format() - released == set(), "list it in the file; a new field of an old structure needs a default"
