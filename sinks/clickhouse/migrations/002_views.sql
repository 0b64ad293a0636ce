-- What users query: each event once, and no fact that the fold rejected or ignored.
-- These are plain views, because a materialized one can miss a batch after a crash.

CREATE OR REPLACE VIEW agents AS
SELECT * FROM stored_agents
WHERE (desk, position) NOT IN (SELECT desk, position FROM stored_rejections)
ORDER BY desk, id, position LIMIT 1 BY desk, id;

CREATE OR REPLACE VIEW policies AS
SELECT * FROM stored_policies
WHERE (desk, position) NOT IN (SELECT desk, position FROM stored_rejections)
ORDER BY desk, id, position LIMIT 1 BY desk, id;

CREATE OR REPLACE VIEW ticks AS
SELECT * FROM stored_ticks
WHERE (desk, position) NOT IN (SELECT desk, position FROM stored_rejections)
ORDER BY desk, symbol, time, id, position LIMIT 1 BY desk, symbol, time, id;

CREATE OR REPLACE VIEW signals AS
SELECT
    desk, time, id, agent, symbol, side, size, price, intent, goal, momentum, regime, chain, text,
    false AS paper, NULL AS strategy, NULL AS strategy_version, position, NULL AS seq, received
FROM stored_signals
WHERE (desk, position) NOT IN (SELECT desk, position FROM stored_rejections)
ORDER BY desk, id, position LIMIT 1 BY desk, id
UNION ALL
SELECT
    desk, time, id, agent, symbol, side, size, price, intent, goal, momentum, [], NULL, text,
    true, strategy, strategy_version, position, seq, NULL
FROM stored_paper_signals FINAL;

CREATE OR REPLACE VIEW verdicts AS
SELECT * FROM stored_verdicts
WHERE (desk, position) NOT IN (SELECT desk, position FROM stored_rejections)
ORDER BY desk, id, position LIMIT 1 BY desk, id;

CREATE OR REPLACE VIEW overrides AS
SELECT * FROM stored_overrides
WHERE (desk, position) NOT IN (SELECT desk, position FROM stored_rejections)
ORDER BY desk, id, position LIMIT 1 BY desk, id;

CREATE OR REPLACE VIEW fills AS
SELECT
    desk, time, id, agent, symbol, side, quantity, price, fee, fee_asset, signal, tx,
    self_reported, false AS paper, position, NULL AS seq, received
FROM stored_fills
WHERE (desk, position) NOT IN (SELECT desk, position FROM stored_rejections)
ORDER BY desk, id, position LIMIT 1 BY desk, id
UNION ALL
SELECT
    desk, time, id, agent, symbol, side, quantity, price, fee, NULL, signal, NULL,
    false, true, position, seq, NULL
FROM stored_paper_fills FINAL;

CREATE OR REPLACE VIEW positions AS
SELECT * FROM stored_positions
WHERE (desk, position) NOT IN (SELECT desk, position FROM stored_rejections)
ORDER BY desk, id, position LIMIT 1 BY desk, id;

CREATE OR REPLACE VIEW fundings AS
SELECT * FROM stored_fundings
WHERE (desk, position) NOT IN (SELECT desk, position FROM stored_rejections)
ORDER BY desk, id, position LIMIT 1 BY desk, id;

CREATE OR REPLACE VIEW orders_failed AS
SELECT * FROM stored_orders_failed
WHERE (desk, position) NOT IN (SELECT desk, position FROM stored_rejections)
ORDER BY desk, id, position LIMIT 1 BY desk, id;

CREATE OR REPLACE VIEW launches AS
SELECT * FROM stored_launches
WHERE (desk, position) NOT IN (SELECT desk, position FROM stored_rejections)
ORDER BY desk, id, position LIMIT 1 BY desk, id;

CREATE OR REPLACE VIEW claims AS
SELECT * FROM stored_claims
WHERE (desk, position) NOT IN (SELECT desk, position FROM stored_rejections)
ORDER BY desk, id, position LIMIT 1 BY desk, id;

CREATE OR REPLACE VIEW turns AS
SELECT * FROM stored_turns
WHERE (desk, position) NOT IN (SELECT desk, position FROM stored_rejections)
ORDER BY desk, id, position LIMIT 1 BY desk, id;

CREATE OR REPLACE VIEW observations AS
SELECT * FROM stored_observations
WHERE (desk, position) NOT IN (SELECT desk, position FROM stored_rejections)
ORDER BY desk, id, position LIMIT 1 BY desk, id;

CREATE OR REPLACE VIEW heartbeats AS
SELECT * FROM stored_heartbeats
WHERE (desk, position) NOT IN (SELECT desk, position FROM stored_rejections)
ORDER BY desk, id, position LIMIT 1 BY desk, id;

CREATE OR REPLACE VIEW reviews AS SELECT * FROM stored_reviews FINAL;

CREATE OR REPLACE VIEW decisions AS SELECT * FROM stored_decisions FINAL;

CREATE OR REPLACE VIEW outcomes AS SELECT * FROM stored_outcomes FINAL;

CREATE OR REPLACE VIEW instincts AS SELECT * FROM stored_instincts FINAL;

CREATE OR REPLACE VIEW agent_states AS SELECT * FROM stored_agent_states FINAL;

CREATE OR REPLACE VIEW memories AS SELECT * FROM stored_memories FINAL;

CREATE OR REPLACE VIEW fact_checks AS SELECT * FROM stored_fact_checks FINAL;

CREATE OR REPLACE VIEW reputations AS SELECT * FROM stored_reputations FINAL;

CREATE OR REPLACE VIEW knowledge AS SELECT * FROM stored_knowledge FINAL;

CREATE OR REPLACE VIEW rejections AS SELECT * FROM stored_rejections FINAL;

-- A fact has no seq.
CREATE OR REPLACE VIEW events AS
SELECT desk, time, 'agent' AS kind, position, NULL AS seq, id, agent, NULL AS symbol,
    NULL AS signal FROM agents
UNION ALL SELECT desk, time, 'policy', position, NULL, id, NULL, NULL, NULL FROM policies
UNION ALL SELECT desk, time, 'tick', position, NULL, id, NULL, symbol, NULL FROM ticks
UNION ALL SELECT desk, time, 'signal', position, seq, id, agent, symbol, NULL FROM signals
UNION ALL SELECT desk, time, 'verdict', position, NULL, id, NULL, NULL, signal FROM verdicts
UNION ALL SELECT desk, time, 'override', position, NULL, id, NULL, NULL, signal FROM overrides
UNION ALL SELECT desk, time, 'fill', position, seq, id, agent, symbol, signal FROM fills
UNION ALL SELECT desk, time, 'position', position, NULL, id, agent, symbol, NULL FROM positions
UNION ALL SELECT desk, time, 'funding', position, NULL, id, agent, symbol, NULL FROM fundings
UNION ALL SELECT desk, time, 'order_failed', position, NULL, id, NULL, NULL, signal FROM orders_failed
UNION ALL SELECT desk, time, 'launch', position, NULL, id, agent, symbol, NULL FROM launches
UNION ALL SELECT desk, time, 'claim', position, NULL, id, agent, symbol, NULL FROM claims
UNION ALL SELECT desk, time, 'turn', position, NULL, id, agent, NULL, NULL FROM turns
UNION ALL SELECT desk, time, 'observation', position, NULL, id, NULL, NULL, NULL FROM observations
UNION ALL SELECT desk, time, 'heartbeat', position, NULL, id, NULL, NULL, NULL FROM heartbeats
UNION ALL SELECT desk, time, 'review', position, seq, NULL, agent, symbol, signal FROM reviews
UNION ALL SELECT desk, time, 'decision', position, seq, NULL, agent, symbol, signal FROM decisions
UNION ALL SELECT desk, time, 'outcome', position, seq, id, agent, symbol, signal FROM outcomes
UNION ALL SELECT desk, time, 'instinct', position, seq, NULL, agent, NULL, signal FROM instincts
UNION ALL SELECT desk, time, 'agent_state', position, seq, NULL, agent, NULL, NULL FROM agent_states
UNION ALL SELECT desk, time, 'memory', position, seq, NULL, agent, NULL, NULL FROM memories
UNION ALL SELECT desk, time, 'fact_check', position, seq, NULL, agent, symbol, NULL FROM fact_checks
UNION ALL SELECT desk, time, 'reputation', position, seq, NULL, agent, NULL, NULL FROM reputations
UNION ALL SELECT desk, time, 'knowledge', position, seq, NULL, agent, NULL, NULL FROM knowledge
UNION ALL SELECT desk, time, 'rejected', position, seq, NULL, NULL, NULL, NULL FROM rejections;
