"""This package keeps the audit trail in ClickHouse."""
