-- One table for each model. A batch may be written twice, so users read the views instead.

CREATE TABLE IF NOT EXISTS stored_agents (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    agent LowCardinality(String),
    goal Nullable(String),
    cash Decimal(76, 18),
    size Nullable(Decimal(76, 18)),
    tilt Float64,
    regret Float64,
    strategy Nullable(String),
    strategy_version Nullable(String),
    symbols Array(String)
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_policies (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    set Map(String, String)
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_ticks (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    symbol LowCardinality(String),
    price Float64,
    open Nullable(Float64),
    high Nullable(Float64),
    low Nullable(Float64),
    volume Nullable(Float64),
    bid Nullable(Float64),
    ask Nullable(Float64),
    interval_s Nullable(Int64),
    venue Nullable(String)
) ENGINE = ReplacingMergeTree ORDER BY (desk, symbol, time, id, position);

CREATE TABLE IF NOT EXISTS stored_signals (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    agent LowCardinality(String),
    symbol LowCardinality(String),
    side LowCardinality(String),
    size Nullable(Decimal(76, 18)),
    price Nullable(Float64),
    intent Nullable(String),
    goal Nullable(Float64),
    momentum Nullable(Float64),
    regime Array(Float64),
    chain Nullable(String),
    text Nullable(String)
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_verdicts (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    signal String,
    action LowCardinality(String),
    confidence Float64,
    rationale Nullable(String),
    bias Nullable(String),
    risk_flags Array(String),
    invalidation Nullable(String),
    failure Nullable(String),
    scratchpad Array(Tuple(
        time DateTime64(6, 'UTC'),
        thought String,
        action String,
        observation String
    )),
    prompt Nullable(String),
    chunks Array(Tuple(
        source String,
        key String
    )),
    model Nullable(String),
    tools_used Array(String),
    sentiment_score Nullable(Float64),
    market_data Map(String, Float64),
    steps Int64,
    tokens_in Int64,
    tokens_out Int64,
    cost_usd Decimal(76, 18)
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_overrides (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    signal String,
    allow Bool,
    by String,
    reason String
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_fills (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    agent LowCardinality(String),
    symbol LowCardinality(String),
    side LowCardinality(String),
    quantity Decimal(76, 18),
    price Decimal(76, 18),
    fee Decimal(76, 18),
    fee_asset Nullable(String),
    signal Nullable(String),
    tx Nullable(String),
    self_reported Bool
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_positions (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    agent LowCardinality(String),
    symbol LowCardinality(String),
    quantity Decimal(76, 18),
    average_price Nullable(Decimal(76, 18)),
    self_reported Bool
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_fundings (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    agent LowCardinality(String),
    symbol LowCardinality(String),
    amount Decimal(76, 18)
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_orders_failed (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    signal String,
    reason String
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_launches (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    agent LowCardinality(String),
    symbol LowCardinality(String)
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_claims (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    agent LowCardinality(String),
    claim String,
    symbol Nullable(String),
    about Nullable(String),
    quantity Nullable(Decimal(76, 18)),
    target Nullable(String),
    text Nullable(String)
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_turns (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    agent LowCardinality(String),
    did String,
    why Nullable(String),
    mood Nullable(String)
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_observations (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    source LowCardinality(String),
    key String,
    text String,
    category Nullable(String),
    tags Array(String),
    values Map(String, Float64),
    confidence Float64,
    ttl_hours Nullable(Float64),
    pinned Bool
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_heartbeats (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC'))
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_paper_signals (
    desk LowCardinality(String),
    seq Int64,
    position Int64,
    fold_version Int64,
    time DateTime64(6, 'UTC'),
    cause String,
    id String,
    agent LowCardinality(String),
    symbol LowCardinality(String),
    side LowCardinality(String),
    size Nullable(Decimal(76, 18)),
    price Float64,
    intent LowCardinality(String),
    goal Nullable(Float64),
    momentum Nullable(Float64),
    text String,
    strategy LowCardinality(String),
    strategy_version LowCardinality(String)
) ENGINE = ReplacingMergeTree ORDER BY (desk, seq);

CREATE TABLE IF NOT EXISTS stored_paper_fills (
    desk LowCardinality(String),
    seq Int64,
    position Int64,
    fold_version Int64,
    time DateTime64(6, 'UTC'),
    cause String,
    id String,
    agent LowCardinality(String),
    symbol LowCardinality(String),
    side LowCardinality(String),
    quantity Decimal(76, 18),
    price Decimal(76, 18),
    fee Decimal(76, 18),
    signal String
) ENGINE = ReplacingMergeTree ORDER BY (desk, seq);

CREATE TABLE IF NOT EXISTS stored_reviews (
    desk LowCardinality(String),
    seq Int64,
    position Int64,
    fold_version Int64,
    time DateTime64(6, 'UTC'),
    cause String,
    signal String,
    agent LowCardinality(String),
    symbol LowCardinality(String),
    side LowCardinality(String),
    size Nullable(Decimal(76, 18)),
    price Nullable(Float64),
    intent LowCardinality(String),
    chain Nullable(String),
    text Nullable(String),
    required_confidence Float64,
    deadline DateTime64(6, 'UTC'),
    context String,
    tools Map(String, String)
) ENGINE = ReplacingMergeTree ORDER BY (desk, seq);

CREATE TABLE IF NOT EXISTS stored_decisions (
    desk LowCardinality(String),
    seq Int64,
    position Int64,
    fold_version Int64,
    time DateTime64(6, 'UTC'),
    cause String,
    signal String,
    agent LowCardinality(String),
    symbol LowCardinality(String),
    side LowCardinality(String),
    allowed Bool,
    reason String,
    size Nullable(Decimal(76, 18)),
    price Nullable(Float64),
    entry Bool,
    advisory Bool,
    refused_by Nullable(String),
    summary String,
    gates Array(Tuple(
        gate String,
        result String,
        detail String,
        values Map(String, Float64)
    )),
    neighbours Array(Tuple(
        outcome String,
        signal Nullable(String),
        symbol String,
        closed_at DateTime64(6, 'UTC'),
        similarity Float64,
        pnl Decimal(76, 18),
        currency String,
        return_pct Float64,
        shadow Bool,
        counted Bool,
        rationale String
    ))
) ENGINE = ReplacingMergeTree ORDER BY (desk, seq);

CREATE TABLE IF NOT EXISTS stored_outcomes (
    desk LowCardinality(String),
    seq Int64,
    position Int64,
    fold_version Int64,
    time DateTime64(6, 'UTC'),
    cause String,
    id String,
    agent LowCardinality(String),
    symbol LowCardinality(String),
    side LowCardinality(String),
    signal Nullable(String),
    shadow Bool,
    refused_by Nullable(String),
    pnl Decimal(76, 18),
    currency LowCardinality(String),
    return_pct Float64,
    cost Decimal(76, 18),
    quantity Decimal(76, 18),
    entry_price Decimal(76, 18),
    exit_price Decimal(76, 18),
    fees Decimal(76, 18),
    funding Decimal(76, 18),
    unpriced_fees Map(String, Decimal(76, 18)),
    opened_at DateTime64(6, 'UTC'),
    closed_at DateTime64(6, 'UTC'),
    regime Array(Float64),
    instincts Array(String),
    rationale String,
    fills Array(String)
) ENGINE = ReplacingMergeTree ORDER BY (desk, seq);

CREATE TABLE IF NOT EXISTS stored_instincts (
    desk LowCardinality(String),
    seq Int64,
    position Int64,
    fold_version Int64,
    time DateTime64(6, 'UTC'),
    cause String,
    agent LowCardinality(String),
    name String,
    score Decimal(76, 18),
    band LowCardinality(String),
    activations Int64,
    wins Int64,
    outcome String,
    signal Nullable(String)
) ENGINE = ReplacingMergeTree ORDER BY (desk, seq);

CREATE TABLE IF NOT EXISTS stored_agent_states (
    desk LowCardinality(String),
    seq Int64,
    position Int64,
    fold_version Int64,
    time DateTime64(6, 'UTC'),
    cause String,
    agent LowCardinality(String),
    state LowCardinality(String),
    previous LowCardinality(String),
    clock Float64,
    why String
) ENGINE = ReplacingMergeTree ORDER BY (desk, seq);

CREATE TABLE IF NOT EXISTS stored_memories (
    desk LowCardinality(String),
    seq Int64,
    position Int64,
    fold_version Int64,
    time DateTime64(6, 'UTC'),
    cause String,
    agent LowCardinality(String),
    topic LowCardinality(String),
    line String
) ENGINE = ReplacingMergeTree ORDER BY (desk, seq);

CREATE TABLE IF NOT EXISTS stored_fact_checks (
    desk LowCardinality(String),
    seq Int64,
    position Int64,
    fold_version Int64,
    time DateTime64(6, 'UTC'),
    cause String,
    claim String,
    agent LowCardinality(String),
    about String,
    claimed LowCardinality(String),
    symbol LowCardinality(String),
    claimed_at DateTime64(6, 'UTC'),
    truthful Bool,
    self_reported Bool,
    evidence_for Array(String),
    evidence_against Array(String),
    fills Array(String)
) ENGINE = ReplacingMergeTree ORDER BY (desk, seq);

CREATE TABLE IF NOT EXISTS stored_reputations (
    desk LowCardinality(String),
    seq Int64,
    position Int64,
    fold_version Int64,
    time DateTime64(6, 'UTC'),
    cause String,
    agent LowCardinality(String),
    rule LowCardinality(String),
    points Int64,
    expired Bool,
    score Int64,
    label LowCardinality(String),
    dated DateTime64(6, 'UTC'),
    detail String,
    evidence Array(String)
) ENGINE = ReplacingMergeTree ORDER BY (desk, seq);

CREATE TABLE IF NOT EXISTS stored_knowledge (
    desk LowCardinality(String),
    seq Int64,
    position Int64,
    fold_version Int64,
    time DateTime64(6, 'UTC'),
    cause String,
    action LowCardinality(String),
    source LowCardinality(String),
    key String,
    text String,
    category Nullable(String),
    tags Array(String),
    values Map(String, Float64),
    confidence Float64,
    pinned Bool,
    known_at DateTime64(6, 'UTC'),
    expires_at Nullable(DateTime64(6, 'UTC')),
    agent Nullable(String)
) ENGINE = ReplacingMergeTree ORDER BY (desk, seq);

CREATE TABLE IF NOT EXISTS stored_rejections (
    desk LowCardinality(String),
    seq Int64,
    position Int64,
    fold_version Int64,
    time DateTime64(6, 'UTC'),
    cause String,
    reason String,
    fact_kind Nullable(String),
    message String
) ENGINE = ReplacingMergeTree ORDER BY (desk, seq);

-- How far each desk has been written. A row is added after the rows that it covers.
CREATE TABLE IF NOT EXISTS stored_progress (
    desk String,
    position SimpleAggregateFunction(max, Int64),
    seq SimpleAggregateFunction(max, Int64)
) ENGINE = AggregatingMergeTree ORDER BY desk;
