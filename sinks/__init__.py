"""The read models keep the audit trail in ClickHouse, and the knowledge in Qdrant."""
