"""Bodies for the OpenAPI page, where a route parses or writes its own and FastAPI sees none."""

from typing import Any

from ....schemas.base import Event
from ....schemas.decisions import Decision
from ....schemas.kinds import FACTS
from ....schemas.social import Claim
from ....schemas.trading import Signal
from .bodies import BODY_FACTS, JSON_LINES

Schema = dict[str, Any]

_SIGNAL = {"agent": "alice", "symbol": "BTC/USDT", "side": "buy", "size": "600"}
_TICK = {"kind": "tick", "time": "2024-05-01T12:00:00Z", "symbol": "BTC/USDT", "price": 60000}


def json_body(schema: Schema, example: Any = None) -> Schema:
    content = {"schema": schema} | ({} if example is None else {"example": example})
    return {"requestBody": {"required": True, "content": {"application/json": content}}}


def _inlined(node: Any, definitions: Schema) -> Any:
    if isinstance(node, list):
        return [_inlined(item, definitions) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return _inlined(definitions[node["$ref"].rpartition("/")[2]], definitions)
    return {key: _inlined(value, definitions) for key, value in node.items()}


def _event(model: type[Event], kind: str, optional: tuple[str, ...] = ()) -> Schema:
    generated = model.model_json_schema()
    definitions = generated.pop("$defs", {})
    schema: Schema = _inlined(generated, definitions)
    schema["properties"] = {"kind": {"const": kind}, **schema["properties"]}
    schema["required"] = [name for name in ("kind", *schema["required"]) if name not in optional]
    return schema


def _post() -> Schema:
    schema = _event(Claim, "post", optional=("claim",))
    del schema["properties"]["claim"]
    schema["required"].append("text")
    return schema | {"title": "Post", "description": "Plain text, which is turned into claims."}


def _facts_body() -> Schema:
    fact = {"anyOf": [*(_event(model, kind) for kind, model in FACTS.items()), _post()]}
    body = json_body({"type": "array", "items": fact, "maxItems": BODY_FACTS}, [_TICK])
    body["requestBody"]["description"] = (
        'A list of facts. One fact alone, `{"facts": [...]}`, and JSON Lines with the content '
        f"type `{JSON_LINES[0]}` are taken too."
    )
    return body


DECIDED: dict[int | str, Schema] = {
    200: {"content": {"application/json": {"schema": _event(Decision, Decision.kind)}}}
}
FACTS_BODY = _facts_body()
CHECK_BODY = json_body(_event(Signal, Signal.kind, optional=("kind", "time")), _SIGNAL)
