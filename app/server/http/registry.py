"""The read-only part of the Confluent Schema Registry API, so that stock tools read our topics."""

from typing import Annotated, Any

from fastapi import APIRouter, Path
from fastapi.responses import JSONResponse

from ....schemas.avro import schema_text
from ....schemas.kinds import MODELS

router = APIRouter(tags=["schema registry"], responses={404: {"description": "Not found"}})

# The registry's own error codes, which its clients look at.
_NO_SUBJECT, _NO_VERSION, _NO_SCHEMA = 40401, 40402, 40403


def _ids_by_subject() -> dict[str, list[int]]:
    subjects: dict[str, list[int]] = {}
    for schema_id in sorted(MODELS):
        subjects.setdefault(f"hotstove.{MODELS[schema_id].__name__}", []).append(schema_id)
    return subjects


_SUBJECTS = _ids_by_subject()

Subject = Annotated[str, Path(examples=["hotstove.Decision"])]


def _missing(code: int, what: str) -> JSONResponse:
    message = f"no such {what}; /subjects lists what there is"
    return JSONResponse({"error_code": code, "message": message, "detail": message}, 404)


@router.get("/schemas/ids/{schema_id}")
async def schema_by_id(schema_id: Annotated[int, Path(examples=[1])]) -> Any:
    """The Avro schema that a message's four-byte id names."""
    if schema_id not in MODELS:
        return _missing(_NO_SCHEMA, "schema")
    return {"schema": schema_text(schema_id)}


@router.get("/schemas/types")
async def schema_types() -> list[str]:
    return ["AVRO"]


@router.get("/subjects")
async def subjects() -> list[str]:
    return list(_SUBJECTS)


@router.get("/subjects/{subject}/versions")
async def versions(subject: Subject) -> Any:
    if subject not in _SUBJECTS:
        return _missing(_NO_SUBJECT, "subject")
    return list(range(1, len(_SUBJECTS[subject]) + 1))


@router.get("/subjects/{subject}/versions/{version}")
async def schema_by_version(
    subject: Subject, version: Annotated[str, Path(examples=["latest"])]
) -> Any:
    """One version of a subject, by its number or as `latest`."""
    if subject not in _SUBJECTS:
        return _missing(_NO_SUBJECT, "subject")
    ids = _SUBJECTS[subject]
    numbers = {str(number): number for number in range(1, len(ids) + 1)}
    number = len(ids) if version in ("latest", "-1") else numbers.get(version)
    if number is None:
        return _missing(_NO_VERSION, "version")
    schema_id = ids[number - 1]
    return {
        "subject": subject,
        "version": number,
        "id": schema_id,
        "schema": schema_text(schema_id),
    }
