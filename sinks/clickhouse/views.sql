-- Each verdict beside what became of its trade, or else of its shadow. `correct` is null for a
-- failure, for a draw, and while there is no outcome.
CREATE OR REPLACE VIEW verdict_results AS
SELECT
    v.desk AS desk, v.time AS time, s.agent AS agent, ifNull(v.model, '') AS model,
    v.signal AS signal, s.symbol AS symbol, s.side AS side, v.action AS action,
    v.confidence AS confidence, v.action = 'error' OR v.failure IS NOT NULL AS failed,
    v.steps AS steps, v.tokens_in AS tokens_in, v.tokens_out AS tokens_out,
    v.cost_usd AS cost_usd, v.tools_used AS tools_used,
    o.pnl AS pnl, o.currency AS currency, o.shadow AS shadow,
    if(failed OR o.pnl = 0, NULL, (v.action = s.side) = (o.pnl > 0)) AS correct
FROM verdicts AS v
INNER JOIN (
    SELECT desk, id, agent, symbol, side FROM signals
    WHERE (desk, id) IN (SELECT desk, signal FROM stored_verdicts)
) AS s ON s.desk = v.desk AND s.id = v.signal
LEFT JOIN (
    SELECT
        desk, signal, toNullable(pnl) AS pnl, CAST(currency, 'Nullable(String)') AS currency,
        toNullable(shadow) AS shadow
    FROM outcomes ORDER BY shadow, seq LIMIT 1 BY desk, signal
) AS o ON o.desk = v.desk AND o.signal = v.signal;

CREATE OR REPLACE VIEW advisor_summary AS
SELECT
    desk, agent, model, count() AS verdicts, countIf(failed) AS failures,
    avg(steps) AS mean_steps, sum(tokens_in + tokens_out) AS tokens,
    sum(cost_usd) AS total_cost_usd, count(correct) AS judged, avg(correct) AS accuracy
FROM verdict_results GROUP BY desk, agent, model;

CREATE OR REPLACE VIEW advisor_tools AS
SELECT
    desk, agent, model, tool, count() AS verdicts, count(correct) AS judged,
    avg(correct) AS accuracy
FROM verdict_results ARRAY JOIN arrayDistinct(tools_used) AS tool
GROUP BY desk, agent, model, tool;

-- A calibrated model is right about 75% of the time when it says 75.
CREATE OR REPLACE VIEW advisor_calibration AS
SELECT
    desk, agent, model, least(toInt64(floor(confidence / 10)) * 10, 90) AS confidence_from,
    count() AS judged, avg(confidence) / 100 AS stated, avg(correct) AS accuracy
FROM verdict_results WHERE correct IS NOT NULL
GROUP BY desk, agent, model, confidence_from;

CREATE OR REPLACE VIEW accounts AS
SELECT * EXCEPT (positions, ranked) FROM stored_accounts FINAL
WHERE agent != ''
    AND (desk, position) IN (SELECT desk, max(position) FROM stored_accounts GROUP BY desk);

CREATE OR REPLACE VIEW leaderboard AS
SELECT
    desk, currency, rank() OVER (PARTITION BY desk, currency ORDER BY realized_pnl DESC) AS rank,
    agent, realized_pnl, ranked.outcomes AS outcomes, ranked.wins AS wins
FROM (
    SELECT desk, agent, ranked FROM stored_accounts FINAL
    WHERE (desk, position) IN (SELECT desk, max(position) FROM stored_accounts GROUP BY desk)
) ARRAY JOIN mapKeys(ranked.realized_pnl) AS currency, mapValues(ranked.realized_pnl) AS realized_pnl;

CREATE OR REPLACE VIEW open_positions AS
SELECT
    desk, position, time, agent, p.symbol AS symbol, p.position_side AS position_side,
    p.quantity AS quantity, p.average_price AS average_price, p.mark AS mark,
    p.mark_source AS mark_source, p.mark_age_s AS mark_age_s,
    p.unrealized_pnl AS unrealized_pnl, p.currency AS currency
FROM (
    SELECT desk, position, time, agent, positions FROM stored_accounts FINAL
    WHERE (desk, position) IN (SELECT desk, max(position) FROM stored_accounts GROUP BY desk)
) ARRAY JOIN positions AS p;
