-- Each desk's accounts as they stood at a position. A row with no agent marks that it was written.
CREATE TABLE IF NOT EXISTS stored_accounts (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    agent String,
    currency Nullable(String),
    equity Nullable(Decimal(76, 18)),
    unrealized_pnl Nullable(Decimal(76, 18)),
    exposure Nullable(Decimal(76, 18)),
    day_pnl Nullable(Decimal(76, 18)),
    drawdown_pct Nullable(Float64),
    unpriced Array(String),
    unmarked Array(String),
    positions Array(Tuple(
        symbol String,
        position_side Nullable(String),
        quantity Decimal(76, 18),
        average_price Decimal(76, 18),
        mark Decimal(76, 18),
        mark_source String,
        mark_age_s Float64,
        unrealized_pnl Nullable(Decimal(76, 18)),
        currency String
    )),
    ranked Tuple(realized_pnl Map(String, Decimal(76, 18)), outcomes Int64, wins Int64)
) ENGINE = ReplacingMergeTree(position) ORDER BY (desk, agent);
