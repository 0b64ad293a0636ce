"""The Avro schemas are generated from the models, committed, and read back by id.

`python -m hotstove.schemas.avro` writes the file of any id that has none.
"""

import json
from decimal import Decimal
from functools import cache
from inspect import cleandoc
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel

from .amounts import PLACES, PRECISION
from .fields import Timestamp
from .kinds import CURRENT_IDS, MODELS

_PRIMITIVES = {NoneType: "null", bool: "boolean", int: "long", float: "double", str: "string"}
TIMESTAMP = {"type": "long", "logicalType": "timestamp-micros"}
DECIMAL = {"type": "bytes", "logicalType": "decimal", "precision": PRECISION, "scale": PLACES}


def generate(model: type[BaseModel]) -> dict[str, Any]:
    hints = get_type_hints(model, include_extras=True)
    fields = []
    for name, field in model.model_fields.items():
        entry = {"name": name, "type": _avro_type(hints[name])}
        if field.default is None or isinstance(
            field.default, bool | int | float | str | list | dict
        ):
            entry["default"] = field.default
        fields.append(entry)
    record = {"type": "record", "name": model.__name__, "namespace": "hotstove"}
    doc = {"doc": cleandoc(model.__doc__)} if model.__doc__ else {}
    return {**record, **doc, "fields": fields}


def _avro_type(hint: Any) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return TIMESTAMP if Timestamp() in arguments[1:] else _avro_type(arguments[0])
    if origin in (Union, UnionType):
        return sorted(map(_avro_type, arguments), key=lambda branch: branch != "null")
    if origin is Literal:
        return "string"  # An enum would make every new value a new schema.
    if origin is list:
        return {"type": "array", "items": _avro_type(arguments[0])}
    if origin is dict:
        return {"type": "map", "values": _avro_type(arguments[1])}
    if hint is Decimal:
        return DECIMAL
    return _PRIMITIVES.get(hint) or generate(hint)


def _path(schema_id: int) -> Path:
    return Path(__file__).parent / "avsc" / f"{schema_id:03}-{MODELS[schema_id].kind}.avsc"


@cache
def schema_text(schema_id: int) -> str:
    """Gives the committed schema with this id. An unknown id is a KeyError."""
    return _path(schema_id).read_text(encoding="utf-8")


def _write_missing() -> None:
    for model, schema_id in CURRENT_IDS.items():
        if not _path(schema_id).exists():
            _path(schema_id).write_text(json.dumps(generate(model), indent=2) + "\n", "utf-8")


if __name__ == "__main__":
    _write_missing()
