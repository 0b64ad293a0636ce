"""The policy holds every number in the rules. Its defaults are part of the log format."""

import re
from collections.abc import Collection, Iterator, Mapping
from decimal import Decimal
from difflib import get_close_matches
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, ValidationError

from .amounts import exact
from .audit import VETO_RULES, Mode
from .base import Fact, Record
from .conditions import Condition
from .errors import BadInput
from .fields import Confidence, Leverage, Name, NotNegative, Positive, Share
from .symbols import normal_symbol

Seconds = Annotated[int, Field(ge=0, le=10 * 366 * 86_400)]
Interval = Annotated[int, Field(ge=1, le=366 * 86_400)]
Hours = Annotated[float, Field(gt=0, le=876_000)]
Bars = Annotated[int, Field(ge=1, le=1000)]
Several = Annotated[int, Field(ge=1, le=1000)]
Points = Annotated[int, Field(ge=-100, le=100)]
Score = Annotated[int, Field(ge=0, le=100)]
Weight = Annotated[float, Field(ge=0, le=1000)]
Clock = Annotated[float, Field(gt=0, le=1000)]
Percent = Annotated[NotNegative, Field(le=100_000)]
Portion = Annotated[NotNegative, Field(le=100)]
Cost = Annotated[NotNegative, Field(le=50)]
Unit = Annotated[NotNegative, Field(le=1)]
Loss = Annotated[Positive, Field(le=100)]


def _symbols(listed: str) -> str:
    names = dict.fromkeys(map(normal_symbol, listed.replace(",", " ").split()))
    if not names:
        raise ValueError("it names no symbol; list some, like BTC/USDT,ETH/USDT, or unset it")
    return ",".join(names)


Symbols = Annotated[str, StringConstraints(max_length=20_000), AfterValidator(_symbols)]


MAX_RULES = 32
_RULE_KEY = re.compile(r"rules\.([\w-]{1,64})(\.when|\.mode)?", re.ASCII)
_NO_LIMITS = ("reserve_s", "slippage_pct", "currency")  # they only say how limits work


class Bounds(Record):
    """These limits can bound one account, or the sum of several. None is off."""

    max_position: NotNegative | None = None
    max_exposure_pct: Percent | None = None
    max_leverage: Leverage | None = None
    max_open_trades: Annotated[int, Field(ge=0, le=100_000)] | None = None
    daily_loss_pct: Loss | None = None
    drawdown_pct: Loss | None = None
    entries_per_hour: Annotated[int, Field(ge=0, le=100_000)] | None = None

    def in_force(self) -> dict[str, Any]:
        """Gives the limits that are set, by name."""
        names = (name for name in type(self).model_fields if name not in _NO_LIMITS)
        given = ((name, getattr(self, name)) for name in names)
        return {name: value for name, value in given if value is not None and value is not False}

    @cached_property
    def is_set(self) -> bool:
        return bool(self.in_force())

    @cached_property
    def bounds_losses(self) -> bool:
        return self.daily_loss_pct is not None or self.drawdown_pct is not None


class LimitsPolicy(Bounds):
    """Each agent is held to these on its own account."""

    max_order: NotNegative | None = None
    risk_per_trade_pct: Loss | None = None
    require_stop: bool = False
    cooldown_losses: Several | None = None
    cooldown_s: Interval | None = None
    symbols: Symbols | None = None
    stale_s: Seconds | None = None
    confirmed_only: bool = False
    reserve_s: Interval = 900
    slippage_pct: Cost = Decimal(2)


class DeskLimitsPolicy(Bounds):
    """The sum of the desk's accounts is held to these, in `currency` or else in the first's."""

    currency: Name | None = None


class MarketPolicy(Record):
    sample_s: Interval = 60
    warmup_bars: Bars = 50
    ema_fast: Bars = 12
    ema_slow: Bars = 26
    macd_signal: Bars = 9
    rsi: Bars = 14
    average: Bars = 20
    short_span: Bars = 3
    middle_span: Bars = 12
    long_span: Bars = 48
    jump_deviations: Weight = 12.0
    jump_pct: Percent = Decimal(5)


class LedgerPolicy(Record):
    dust_pct: Cost = Decimal("0.2")


class PaperPolicy(Record):
    turn_bars: Bars = 2
    size_pct: Portion = Decimal(10)
    fee_pct: Cost = Decimal("0.1")
    slippage_pct: Cost = Decimal("0.05")
    take_profit_pct: Percent = Decimal(3)
    stop_loss_pct: Portion = Decimal(2)
    max_bars: Bars = 48
    dip_pct: Annotated[float, Field(gt=0, lt=100)] = 1.0
    breakout_bars: Bars = 24


class ShadowPolicy(Record):
    take_profit_pct: Percent = Decimal(3)
    stop_loss_pct: Portion = Decimal(2)
    max_hold_s: Seconds = 86_400
    max_plan_s: Seconds = 30 * 86_400


class KeysPolicy(Record):
    enabled: bool = True
    goal: Share = 0.7
    momentum: Share = 0.7


class VetoPolicy(Record):
    enabled: bool = True
    rule: Literal["count", "evidence", "audited"] = "count"
    scope: Literal["agent", "desk"] = "agent"
    neighbours: Several = 5
    similarity: Annotated[float, Field(ge=-1, le=1)] = 0.85
    losses: Several = 3
    evidence_pct: Portion = Decimal(25)
    evidence_min: Annotated[int, Field(ge=2, le=1000)] = 10
    evidence_max: Annotated[int, Field(ge=2, le=1000)] = 50
    evidence_errors: Weight = 1.0
    learn_from_shadows: bool = True
    memory: Annotated[int, Field(ge=1, le=1_000_000)] = 100_000
    stale_bars: Bars | None = None


class AuditPolicy(Record):
    odds: Annotated[float, Field(ge=2, le=1_000_000)] = 20.0
    probe_every: Annotated[int, Field(ge=2, le=1000)] = 10
    max_cost: Weight = 10.0
    burst_s: Interval = 2_592_000


def _condition(text: str) -> str:
    """Gives the one spelling, which may be longer than the text and must parse again."""
    return str(Condition.parse(str(Condition.parse(text))))


class RulePolicy(Record):
    """A rule is against the entries that `when` selects. With none, there is no rule."""

    when: Annotated[str, AfterValidator(_condition)] | None = None
    mode: Mode = "advise"

    @cached_property
    def condition(self) -> Condition:
        return Condition.parse(self.when or "")


def _rules(given: dict[str, RulePolicy]) -> dict[str, RulePolicy]:
    rules = {name: rule for name, rule in given.items() if rule.when is not None}
    if len(rules) > MAX_RULES:
        raise ValueError(f"an agent may have {MAX_RULES} rules, with the desk's; remove one")
    return rules


def rule_of(key: str) -> str | None:
    """Gives the name in `rules.NAME`, `rules.NAME.when` or `rules.NAME.mode`."""
    found = _RULE_KEY.fullmatch(key)
    return found[1] if found else None


def _check_rule_key(key: str) -> None:
    if rule_of(key) is None or key.count(".") != 2:
        raise BadInput(
            f"{key[:100]!r} is not a policy key; a rule has rules.NAME.when and rules.NAME.mode, "
            "and its NAME is up to 64 letters, digits, _ and -"
        )
    if rule_of(key) in VETO_RULES:
        raise BadInput(f"policy key {key}: the veto has a rule of that name; choose another")


class SizePolicy(Record):
    enabled: bool = True
    below_reputation: Score = 50
    usual_entries: Several = 20


class WalletPolicy(Record):
    enabled: bool = True
    min_balance: NotNegative = Decimal(0)
    min_gas: NotNegative = Decimal("0.001")


class ReferencePricePolicy(Record):
    enabled: bool = True
    max_off_pct: Percent = Decimal(1)
    stale_s: Seconds = 900


class OrderBookPolicy(Record):
    enabled: bool = True
    max_spread_pct: Percent = Decimal("0.5")
    imbalance: Share = 0.6
    stale_s: Seconds = 900


class MacroPolicy(Record):
    enabled: bool = True


class WhalePolicy(Record):
    enabled: bool = True
    lean: Share = 0.6


class AdvisorPolicy(Record):
    gate_buy: bool = False
    gate_sell: bool = False
    min_confidence: Confidence = 70.0
    adverse_points: Confidence = 10.0
    timeout_s: Seconds = 45
    max_steps: Annotated[int, Field(ge=1, le=100)] = 15
    max_cost_usd: NotNegative = Decimal("0.5")
    max_time_s: Annotated[float, Field(gt=0, le=3600)] = 30.0
    daily_cost_usd: NotNegative = Decimal(10)
    sentiment_weight: Weight = 1.0
    whale_weight: Weight = 0.8
    technical_weight: Weight = 0.6
    price_weight: Weight = 0.5
    liquidity_weight: Weight = 0.5
    news_weight: Weight = 0.5


class LearningPolicy(Record):
    step: Unit = Decimal("0.05")
    active_from: Unit = Decimal("0.3")
    strong_from: Unit = Decimal("0.7")
    shown_from: Unit = Decimal("0.5")


class InstinctPolicy(Record):
    start: Unit = Decimal("0.5")
    tendency: Annotated[str, StringConstraints(max_length=200)] = ""


class ClocksPolicy(Record):
    cooked: Clock = 2.0
    burned_out: Clock = 4.0
    tilted: Clock = 0.5
    regretful: Clock = 1.0
    euphoric: Clock = 1.0
    tense: Clock = 0.5
    patient: Clock = 1.0
    bored: Clock = 1.0


class StatesPolicy(Record):
    recent_s: Seconds = 10_800
    cooked_s: Seconds = 3600
    cooked_loss_pct: Percent = Decimal(10)
    cooked_account_pct: Loss | None = None
    burnout_s: Seconds = 10_800
    burnout_fills: Several = 30
    tilt_losses: Several = 2
    tilt_from: Share = 0.5
    regret_s: Seconds = 10_800
    regret_pct: Percent = Decimal(10)
    regret_from: Share = 0.5
    euphoric_wins: Several = 3
    euphoric_win_pct: Percent = Decimal(20)
    tense_s: Seconds = 900
    tense_pct: Percent = Decimal(2)
    clocks: ClocksPolicy = ClocksPolicy()


class MemoryPolicy(Record):
    lines: Several = 12
    worst_losses: Several = 3
    sale_watch_s: Seconds = 86_400
    false_claims: Several = 3
    reflections: Annotated[int, Field(ge=1, le=100)] = 20
    reflection_hours: Hours = 720.0
    prompt_chars: Annotated[int, Field(ge=2000, le=50_000)] = 8000


class ClaimsPolicy(Record):
    require_confirmed: bool = False
    window_s: Seconds = 86_400
    tolerance_pct: Portion = Decimal(5)
    grace_s: Seconds = 60
    dump_s: Seconds = 1800
    dump_pct: Portion = Decimal(50)
    read: Literal["none", "live", "all"] = "live"
    read_s: Seconds = 300
    read_budget_pct: Portion = Decimal(50)


class PointsPolicy(Record):
    call_ran: Points = 5
    follower_profited: Points = 2
    good_callout: Points = 4
    false_claim: Points = -10
    pump_and_dump: Points = -15
    launch_dump: Points = -20


class ReputationPolicy(Record):
    start: Score = 50
    window_s: Seconds = 259_200
    trusted_from: Score = 75
    solid_from: Score = 50
    shaky_from: Score = 25
    call_s: Seconds = 86_400
    run_pct: Percent = Decimal(20)
    follow_s: Seconds = 1800
    follower_pct: Percent = Decimal(20)
    callout_s: Seconds = 1800
    pump_s: Seconds = 1800
    launch_s: Seconds = 600
    dump_pct: Portion = Decimal(50)
    points: PointsPolicy = PointsPolicy()


class LifetimesPolicy(Record):
    intel_feed: Hours = 24.0
    intel_feed_min: Hours = 12.0
    intel_feed_max: Hours = 72.0
    macro_feed: Hours = 48.0
    orderbook_feed: Hours = 6.0
    wallet: Hours = 24.0
    whale_feed: Hours = 24.0
    news_feed: Hours = 48.0
    ai_learning: Hours = 168.0
    digest: Hours = 72.0
    gate: Hours = 48.0
    other: Hours = 24.0


class ScoringPolicy(Record):
    chain: Weight = 25.0
    asset: Weight = 18.0
    focus: Weight = 12.0
    fresh: Weight = 22.0
    fresh_s: Interval = 21_600
    confidence: Weight = 0.2
    relevance: Weight = 20.0


class KnowledgePolicy(Record):
    enabled: bool = True
    collect_sec: Interval = 300
    digest_sec: Interval = 3600
    brief_max_chars: Annotated[int, Field(ge=0, le=100_000)] = 1800
    focus: Literal["accumulation"] | None = None
    digest_confidence: Confidence = 70.0
    digest_step: Confidence = 5.0
    max_chunks: Annotated[int, Field(ge=100, le=1_000_000)] = 100_000
    ttl_hours: LifetimesPolicy = LifetimesPolicy()
    score: ScoringPolicy = ScoringPolicy()


_INSTINCTS = {
    "range_adjustment": ("0.6", "Use wider ranges when volatility is high"),
    "accumulation_aggression": ("0.5", "Average in harder when the market is fearful"),
    "patience_mode": ("0.7", "Sit on positions while the market drifts"),
    "profit_lock": ("0.6", "Bank gains near resistance"),
}
InstinctName = Annotated[str, StringConstraints(pattern=r"^[a-z0-9_]{1,64}$")]


class Policy(Record):
    limits: LimitsPolicy = LimitsPolicy()
    desk_limits: DeskLimitsPolicy = DeskLimitsPolicy()
    market: MarketPolicy = MarketPolicy()
    ledger: LedgerPolicy = LedgerPolicy()
    paper: PaperPolicy = PaperPolicy()
    shadow: ShadowPolicy = ShadowPolicy()
    two_key: KeysPolicy = KeysPolicy()
    veto: VetoPolicy = VetoPolicy()
    audit: AuditPolicy = AuditPolicy()
    rules: Annotated[dict[str, RulePolicy], AfterValidator(_rules)] = {}
    size: SizePolicy = SizePolicy()
    wallet: WalletPolicy = WalletPolicy()
    reference_price: ReferencePricePolicy = ReferencePricePolicy()
    order_book: OrderBookPolicy = OrderBookPolicy()
    macro: MacroPolicy = MacroPolicy()
    whale: WhalePolicy = WhalePolicy()
    advisor: AdvisorPolicy = AdvisorPolicy()
    learning: LearningPolicy = LearningPolicy()
    instincts: Annotated[dict[InstinctName, InstinctPolicy], Field(max_length=100)] = {
        name: InstinctPolicy(start=Decimal(start), tendency=tendency)
        for name, (start, tendency) in _INSTINCTS.items()
    }
    states: StatesPolicy = StatesPolicy()
    memory: MemoryPolicy = MemoryPolicy()
    claims: ClaimsPolicy = ClaimsPolicy()
    reputation: ReputationPolicy = ReputationPolicy()
    knowledge: KnowledgePolicy = KnowledgePolicy()

    def flat(self) -> dict[str, Any]:
        """Gives every value under its dotted key, as in JSON."""
        return dict(_dotted(self.model_dump(mode="json")))

    def changed(self, changes: Mapping[str, Any]) -> "Policy":
        """Gives this policy with some dotted keys set. One bad key or value refuses them all."""
        known = self.flat()
        tree = self.model_dump()
        for key, value in changes.items():
            *path, leaf = key.split(".")
            defines_instinct = len(path) == 2 and path[0] == "instincts"
            if key.partition(".")[0] in ("rules", "rule"):
                _check_rule_key(key)
            elif key not in known and not defines_instinct:
                raise _unknown(key, known)
            if isinstance(value, bool) and not isinstance(known.get(key), bool):
                raise BadInput(f"policy key {key[:100]} is no switch; give it a value")
            branch = tree
            for name in path:
                branch = branch.setdefault(name, {})
            branch[leaf] = value
        try:
            return Policy.model_validate(tree)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(str(part) for part in first["loc"])
            cause = first["msg"].removeprefix("Value error, ")
            raise BadInput(f"policy key {key[:100]}: {cause}") from None

    def without(self, keys: Collection[str]) -> "Policy":
        """Gives this policy with some dotted keys back at their defaults.

        `rules.NAME` removes a rule, as `rules.NAME.when` does.
        """
        if not keys:
            return self
        defaults, changes = Policy().flat(), dict[str, Any]()
        for key in keys:
            if (name := rule_of(key)) is None:
                if key not in defaults:
                    raise _unknown(key, defaults)
                changes[key] = defaults[key]
            elif key == f"rules.{name}.mode":
                changes[key] = RulePolicy().mode
            else:
                changes[f"rules.{name}.when"] = None
        return self.changed(changes)


# These are about the market, or about what all agents share, so no agent can have its own.
_DESK_ONLY = (
    "desk_limits.",
    "market.",
    "ledger.",
    "claims.",
    "reputation.",
    "knowledge.",
    "veto.memory",
    "advisor.daily_cost_usd",
    "states.tense_",
)


def is_for_agents(key: str) -> bool:
    return not key.startswith(_DESK_ONLY)


def _unknown(key: str, known: Collection[str]) -> BadInput:
    close = get_close_matches(key[:100], known, n=1)
    hint = f"did you mean {close[0]}?" if close else "`hotstove policy` lists the keys"
    return BadInput(f"{key[:100]!r} is not a policy key; {hint}")


def _dotted(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _scalar(value: Any) -> Any:
    if isinstance(value, Decimal):
        return float(value) if exact(float(value)) == value else str(value)
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ",".join(value)
    return value


def _settings(given: Any) -> Any:
    if not isinstance(given, Mapping):
        return given
    return {key: _scalar(value) for key, value in _dotted(given)}


Setting = (
    bool
    | Annotated[int, Field(strict=True, ge=-(2**53), le=2**53)]
    | Annotated[float, Field(allow_inf_nan=False)]
    | str
    | None
)


class PolicyChange(Fact):
    """Sets dotted keys of the desk's policy, or of one agent's.

    A key in `unset` goes back to its default, or for an agent to the desk's value.
    """

    kind = "policy"

    set: Annotated[dict[str, Setting], BeforeValidator(_settings)]
    agent: Name | None = None
    unset: Annotated[list[Name] | None, AfterValidator(lambda keys: keys or None)] = None

    def unsets(self, key: str) -> bool:
        name = rule_of(key)
        return any(each in (key, name and f"rules.{name}") for each in self.unset or ())

    def applied_to(self, policy: Policy, pinned: Mapping[str, Any] | None = None) -> Policy:
        """Gives a policy with this change, and raises BadInput if it cannot be made."""
        changed = policy.without(self.unset or ()).changed({**self.set, **(pinned or {})})
        for key in (*self.set, *(self.unset or ())) if self.agent else ():
            if not is_for_agents(key):
                raise BadInput(f"policy key {key} holds for the whole desk; set it with no agent")
        return changed
