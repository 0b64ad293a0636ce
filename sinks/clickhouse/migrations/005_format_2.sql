-- The fields and kinds that format 2 adds.

ALTER TABLE stored_agents
    ADD COLUMN IF NOT EXISTS currency Nullable(String),
    ADD COLUMN IF NOT EXISTS wallets Array(String);

ALTER TABLE stored_policies
    ADD COLUMN IF NOT EXISTS agent Nullable(String),
    ADD COLUMN IF NOT EXISTS unset Array(String);

ALTER TABLE stored_signals
    ADD COLUMN IF NOT EXISTS stop_loss Nullable(Float64),
    ADD COLUMN IF NOT EXISTS take_profit Nullable(Float64),
    ADD COLUMN IF NOT EXISTS max_hold_s Nullable(Int64),
    ADD COLUMN IF NOT EXISTS leverage Nullable(Float64),
    ADD COLUMN IF NOT EXISTS confidence Nullable(Float64),
    ADD COLUMN IF NOT EXISTS tags Array(String),
    ADD COLUMN IF NOT EXISTS position_side Nullable(String),
    ADD COLUMN IF NOT EXISTS reasoning Nullable(String),
    ADD COLUMN IF NOT EXISTS max_closing Nullable(Decimal(76, 18));

ALTER TABLE stored_fills
    ADD COLUMN IF NOT EXISTS position_side Nullable(String),
    ADD COLUMN IF NOT EXISTS closes Nullable(Bool),
    ADD COLUMN IF NOT EXISTS reason Nullable(String),
    ADD COLUMN IF NOT EXISTS tags Array(String),
    ADD COLUMN IF NOT EXISTS stop_loss Nullable(Float64),
    ADD COLUMN IF NOT EXISTS leverage Nullable(Float64),
    ADD COLUMN IF NOT EXISTS ticket Nullable(String),
    ADD COLUMN IF NOT EXISTS multiplier Nullable(Decimal(76, 18)),
    ADD COLUMN IF NOT EXISTS currency Nullable(String),
    ADD COLUMN IF NOT EXISTS pnl Nullable(Decimal(76, 18)),
    ADD COLUMN IF NOT EXISTS dated_by Nullable(String),
    ADD COLUMN IF NOT EXISTS value Nullable(Decimal(76, 18)),
    ADD COLUMN IF NOT EXISTS unasked Nullable(Bool);

ALTER TABLE stored_positions
    ADD COLUMN IF NOT EXISTS position_side Nullable(String);

ALTER TABLE stored_fundings
    ADD COLUMN IF NOT EXISTS position_side Nullable(String),
    ADD COLUMN IF NOT EXISTS self_reported Nullable(Bool),
    ADD COLUMN IF NOT EXISTS ticket Nullable(String);

ALTER TABLE stored_launches
    ADD COLUMN IF NOT EXISTS self_reported Nullable(Bool);

ALTER TABLE stored_claims
    ADD COLUMN IF NOT EXISTS money Nullable(Decimal(76, 18)),
    ADD COLUMN IF NOT EXISTS currency Nullable(String),
    ADD COLUMN IF NOT EXISTS direction Nullable(String),
    ADD COLUMN IF NOT EXISTS doubts Array(String),
    ADD COLUMN IF NOT EXISTS post Nullable(String),
    ADD COLUMN IF NOT EXISTS written Nullable(String);

CREATE TABLE IF NOT EXISTS stored_instruments (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    symbol LowCardinality(String),
    multiplier Nullable(Decimal(76, 18)),
    inverse Nullable(Bool),
    currency Nullable(String),
    lot Nullable(Decimal(76, 18)),
    aliases Array(String),
    agent Nullable(String)
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_splits (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    symbol LowCardinality(String),
    ratio Decimal(76, 18)
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_transfers (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    agent LowCardinality(String),
    asset String,
    amount Decimal(76, 18),
    tx Nullable(String)
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_income (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    agent LowCardinality(String),
    asset String,
    amount Decimal(76, 18),
    symbol Nullable(String),
    reason Nullable(String),
    self_reported Bool,
    tx Nullable(String)
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_voids (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    reason String,
    ids Array(String),
    imported Nullable(DateTime64(6, 'UTC')),
    symbol Nullable(String),
    since Nullable(DateTime64(6, 'UTC')),
    until Nullable(DateTime64(6, 'UTC')),
    after Nullable(DateTime64(6, 'UTC')),
    by Nullable(String)
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_halts (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    agent Nullable(String),
    reason String,
    by String
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_resumes (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    agent Nullable(String),
    reason String,
    by String
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_reflections (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    agent LowCardinality(String),
    text String,
    key Nullable(String),
    symbol Nullable(String),
    ttl_hours Nullable(Float64)
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_coins (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    chain String,
    address String,
    ticker Nullable(String),
    created Nullable(DateTime64(6, 'UTC'))
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_outside_buys (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    symbol LowCardinality(String),
    wallet String,
    quantity Nullable(Decimal(76, 18)),
    tx Nullable(String)
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_chain_cursors (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    chain String,
    cursor Nullable(String),
    wallets Map(String, String)
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_readings (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    post String,
    agent LowCardinality(String),
    model String,
    claims Array(Tuple(quote String, claim String, coin String, amount Nullable(Float64), about Nullable(String))),
    failure Nullable(String),
    tokens_in Int64,
    tokens_out Int64,
    cost_usd Decimal(76, 18)
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_outlooks (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    symbol LowCardinality(String),
    action String,
    confidence Float64,
    rationale Nullable(String),
    bias Nullable(String),
    risk_flags Array(String),
    invalidation Nullable(String),
    failure Nullable(String),
    scratchpad Array(Tuple(time DateTime64(6, 'UTC'), thought String, action String, observation String)),
    prompt Nullable(String),
    chunks Array(Tuple(source String, key String)),
    model Nullable(String),
    tools_used Array(String),
    sentiment_score Nullable(Float64),
    market_data Map(String, Float64),
    steps Int64,
    tokens_in Int64,
    tokens_out Int64,
    cost_usd Decimal(76, 18)
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_model_charges (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    answer String,
    called_at DateTime64(6, 'UTC'),
    cost_usd Decimal(76, 18)
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_open_orders (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    agent LowCardinality(String),
    signals Array(String)
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

CREATE TABLE IF NOT EXISTS stored_discrepancies (
    desk LowCardinality(String),
    position Int64,
    time DateTime64(6, 'UTC'),
    id String,
    received Nullable(DateTime64(6, 'UTC')),
    agent LowCardinality(String),
    venue String,
    expected Decimal(76, 18),
    actual Decimal(76, 18),
    symbol Nullable(String),
    position_side Nullable(String),
    asset Nullable(String)
) ENGINE = ReplacingMergeTree ORDER BY (desk, id, position);

ALTER TABLE stored_decisions
    ADD COLUMN IF NOT EXISTS reduce_only Nullable(Bool),
    ADD COLUMN IF NOT EXISTS codes Array(String),
    ADD COLUMN IF NOT EXISTS advice Array(Tuple(rule String, detail String, refusing Bool, when Nullable(String))),
    ADD COLUMN IF NOT EXISTS probe Nullable(Bool),
    ADD COLUMN IF NOT EXISTS standings Array(Tuple(rule String, status String, wealth Float64, needed Float64, bets Int64, trades Int64, advice_saved Map(String, Decimal(76, 18)), refused Int64, saved Map(String, Decimal(76, 18)), probes Int64, estimated_saved Map(String, Decimal(76, 18)), stand_in_saved Map(String, Decimal(76, 18)), mode String, when Nullable(String))),
    ADD COLUMN IF NOT EXISTS rule Nullable(String),
    ADD COLUMN IF NOT EXISTS borrowed Array(String);

ALTER TABLE stored_outcomes
    ADD COLUMN IF NOT EXISTS tags Array(String),
    ADD COLUMN IF NOT EXISTS exit_reason Nullable(String),
    ADD COLUMN IF NOT EXISTS estimated Nullable(Bool),
    ADD COLUMN IF NOT EXISTS position_side Nullable(String),
    ADD COLUMN IF NOT EXISTS risked Nullable(Decimal(76, 18)),
    ADD COLUMN IF NOT EXISTS best_excursion_pct Nullable(Float64),
    ADD COLUMN IF NOT EXISTS worst_excursion_pct Nullable(Float64),
    ADD COLUMN IF NOT EXISTS leverage Nullable(Float64),
    ADD COLUMN IF NOT EXISTS confidence Nullable(Float64),
    ADD COLUMN IF NOT EXISTS plan Nullable(String),
    ADD COLUMN IF NOT EXISTS unpriced_pnl Map(String, Decimal(76, 18)),
    ADD COLUMN IF NOT EXISTS turnover Nullable(Decimal(76, 18)),
    ADD COLUMN IF NOT EXISTS features Tuple(agent Nullable(String), symbol Nullable(String), side Nullable(String), tag Array(String), weekday Nullable(String), hour Nullable(Int64), size Nullable(Float64), leverage Nullable(Float64), confidence Nullable(Float64), streak Nullable(Int64), trend Nullable(String), volatility Nullable(String), volume Nullable(String), token_age Nullable(Float64));

ALTER TABLE stored_instincts
    ADD COLUMN IF NOT EXISTS pnl Map(String, Decimal(76, 18));

CREATE TABLE IF NOT EXISTS stored_corrections (
    desk LowCardinality(String),
    seq Int64,
    position Int64,
    fold_version Int64,
    time DateTime64(6, 'UTC'),
    cause String,
    agent Nullable(String),
    outcomes Array(String),
    withdrawn Array(Int64),
    voided Array(Int64)
) ENGINE = ReplacingMergeTree ORDER BY (desk, seq);

CREATE TABLE IF NOT EXISTS stored_notices (
    desk LowCardinality(String),
    seq Int64,
    position Int64,
    fold_version Int64,
    time DateTime64(6, 'UTC'),
    cause String,
    code String,
    agent Nullable(String),
    symbol Nullable(String),
    message String
) ENGINE = ReplacingMergeTree ORDER BY (desk, seq);

CREATE TABLE IF NOT EXISTS stored_trading_states (
    desk LowCardinality(String),
    seq Int64,
    position Int64,
    fold_version Int64,
    time DateTime64(6, 'UTC'),
    cause String,
    agent Nullable(String),
    halted Bool,
    by String,
    message String
) ENGINE = ReplacingMergeTree ORDER BY (desk, seq);

CREATE TABLE IF NOT EXISTS stored_limit_states (
    desk LowCardinality(String),
    seq Int64,
    position Int64,
    fold_version Int64,
    time DateTime64(6, 'UTC'),
    cause String,
    agent Nullable(String),
    limit String,
    tripped Bool,
    value Nullable(Float64),
    bound Nullable(Float64),
    until Nullable(DateTime64(6, 'UTC')),
    message String
) ENGINE = ReplacingMergeTree ORDER BY (desk, seq);

CREATE TABLE IF NOT EXISTS stored_breaches (
    desk LowCardinality(String),
    seq Int64,
    position Int64,
    fold_version Int64,
    time DateTime64(6, 'UTC'),
    cause String,
    agent LowCardinality(String),
    symbol LowCardinality(String),
    side String,
    fill String,
    signal Nullable(String),
    reason String,
    size Decimal(76, 18),
    allowed_size Decimal(76, 18),
    message String
) ENGINE = ReplacingMergeTree ORDER BY (desk, seq);

CREATE TABLE IF NOT EXISTS stored_rule_standings (
    desk LowCardinality(String),
    seq Int64,
    position Int64,
    fold_version Int64,
    time DateTime64(6, 'UTC'),
    cause String,
    rule String,
    status String,
    wealth Float64,
    needed Float64,
    bets Int64,
    trades Int64,
    advice_saved Map(String, Decimal(76, 18)),
    refused Int64,
    saved Map(String, Decimal(76, 18)),
    probes Int64,
    estimated_saved Map(String, Decimal(76, 18)),
    stand_in_saved Map(String, Decimal(76, 18)),
    mode String,
    when Nullable(String),
    agent LowCardinality(String),
    changed Bool,
    message String
) ENGINE = ReplacingMergeTree ORDER BY (desk, seq);
