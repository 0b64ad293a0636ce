"""The read models: ClickHouse for the audit trail, Qdrant for knowledge."""
