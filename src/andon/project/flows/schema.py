"""A JSON Schema of the flow format, for editors. It takes the shorthands that `documents` does."""

import re
from typing import Any

from msgspec import inspect as types

from andon.core.flow import Flow

Schema = dict[str, Any]
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum"}
_SCALARS = {types.IntType: "integer", types.FloatType: "number", types.BoolType: "boolean"}


def flow_schema() -> Schema:
    definitions: dict[str, Schema] = {}
    _describe(types.type_info(Flow), definitions)
    header = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "An andon flow"}
    return header | definitions["Flow"] | {"definitions": definitions}


def _describe(shape: types.Type, definitions: dict[str, Schema]) -> Schema:
    match shape:
        case types.Metadata():
            return _describe(shape.type, definitions) | (shape.extra_json_schema or {})
        case types.UnionType():
            return {"anyOf": [_describe(each, definitions) for each in shape.types]}
        case types.VarTupleType():
            item = _describe(shape.item_type, definitions)
            return {"anyOf": [item, {"type": "array", "items": item}]}
        case types.DictType():
            return {"type": "object", "additionalProperties": _describe(shape.value_type, definitions)}
        case types.StructType():
            if shape.cls.__name__ not in definitions:
                # A step holds flows, which hold steps.
                definitions[shape.cls.__name__] = {}
                definitions[shape.cls.__name__] = _struct(shape, definitions)
            return {"$ref": f"#/definitions/{shape.cls.__name__}"}
        case types.LiteralType():
            return {"enum": list(shape.values)}
        case types.StrType():
            # `1.10` and `no` are text to andon, whatever an editor takes them for.
            pattern = {"pattern": _portable(shape.pattern)} if shape.pattern else {}
            return {"type": ["string", "number", "boolean"], **pattern}
        case types.NoneType():
            return {"type": "null"}
    bounds = {key: bound for name, key in _BOUNDS.items() if (bound := getattr(shape, name, None)) is not None}
    return {"type": _SCALARS[type(shape)], **bounds}


def _struct(shape: types.StructType, definitions: dict[str, Schema]) -> Schema:
    fields = {field.encode_name: _describe(field.type, definitions) for field in shape.fields}
    hyphenated = {f"^{name.replace('_', '-')}$": each for name, each in fields.items() if "_" in name}
    return {
        "type": "object",
        "description": (shape.cls.__doc__ or shape.cls.__name__).splitlines()[0],
        "properties": fields,
        "patternProperties": hyphenated,
        "required": [field.encode_name for field in shape.fields if field.required],
        "additionalProperties": False,
    }


def _portable(pattern: str) -> str:
    """JavaScript's expressions have no `(?i)`."""
    if not pattern.startswith("(?i)"):
        return pattern
    return re.sub(r"(?<!\\)[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", pattern.removeprefix("(?i)"))
