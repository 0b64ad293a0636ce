-- What the equity chart needs of the events that a desk would have derived with its veto off.
CREATE TABLE IF NOT EXISTS stored_unvetoed_events (
    desk LowCardinality(String),
    seq Int64,
    position Int64,
    kind LowCardinality(String),
    agent LowCardinality(String),
    signal Nullable(String),
    refused_by LowCardinality(Nullable(String)),
    shadow Bool,
    currency LowCardinality(String),
    pnl Decimal(76, 18),
    opened_at DateTime64(6, 'UTC'),
    closed_at DateTime64(6, 'UTC')
) ENGINE = ReplacingMergeTree ORDER BY (desk, seq);

-- The state from which that fold resumes. A row is added after the events that it covers.
CREATE TABLE IF NOT EXISTS stored_unvetoed_states (
    desk String,
    position Int64,
    state String CODEC(ZSTD)
) ENGINE = ReplacingMergeTree(position) ORDER BY desk
SETTINGS old_parts_lifetime = 10, index_granularity = 1;
