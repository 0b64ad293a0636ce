"""Whole answers to SQL on an open store."""

from hotstove.sinks.clickhouse.answers import Limits

LIMITS = Limits(timeout_s=60, memory_mib=1024)


def rows(audit, sql):
    return [tuple(row) for block in audit.query(sql, LIMITS) for row in block.rows]


def objects(audit, sql):
    return [row for block in audit.query(sql, LIMITS) for row in block.objects()]
