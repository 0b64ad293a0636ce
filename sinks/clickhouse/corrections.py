"""Spells in SQL which rows still stand, now or as of a position in the log."""

from ...schemas.base import Fact
from ...schemas.kinds import FACTS
from .tables import table_of


def stands(known: str = "1") -> str:
    """Gives the condition on an event. `known` selects the rows that may be taken into account."""
    withdrawn = f"SELECT desk, arrayJoin(withdrawn) FROM stored_corrections WHERE {known}"
    return f"(desk, seq) NOT IN ({withdrawn})"


def is_voided(known: str = "1") -> str:
    voided = f"SELECT desk, arrayJoin(voided) FROM stored_corrections WHERE {known}"
    return f"(desk, position) IN ({voided})"


def counts(known: str = "1") -> str:
    """Gives the condition on a fact: it is neither rejected nor voided."""
    rejected = f"SELECT desk, position FROM stored_rejections WHERE {known} AND {stands(known)}"
    return f"(desk, position) NOT IN ({rejected}) AND NOT ({is_voided(known)})"


def voided_facts_view() -> str:
    facts = " UNION ALL ".join(map(_voided, FACTS.values()))
    return f"""CREATE OR REPLACE VIEW voided_facts AS
SELECT
    f.desk AS desk, f.time AS time, f.kind AS kind, f.position AS position, f.id AS id,
    f.agent AS agent, f.symbol AS symbol, f.signal AS signal, v.id AS void, v.reason AS reason,
    v.time AS voided_at, v.position AS void_position
FROM ({facts}) AS f
INNER JOIN (
    SELECT desk, position, arrayJoin(voided) AS fact FROM stored_corrections FINAL
) AS c ON c.desk = f.desk AND c.fact = f.position
INNER JOIN (SELECT * FROM stored_voids FINAL) AS v ON v.desk = c.desk AND v.position = c.position"""


def _voided(model: type[Fact]) -> str:
    named = (
        n if n in model.model_fields else f"NULL AS {n}" for n in ("agent", "symbol", "signal")
    )
    columns = f"desk, time, '{model.kind}' AS kind, position, id, {', '.join(named)}"
    return f"SELECT DISTINCT {columns} FROM {table_of(model)} WHERE {is_voided()}"
