"""The calls for one verdict or digest stay within the caps on steps, dollars and time."""

import time
from decimal import Decimal

from ..schemas.amounts import ZERO, plain
from ..schemas.clock import now
from ..schemas.policy import AdvisorPolicy
from ..schemas.times import DAY
from .budget import DailyBudget
from .completions import Choice
from .endpoint import Endpoint, Request, Unbilled
from .failures import Failure


class Consultation:
    """Counts the steps, dollars and seconds that are spent from its creation on."""

    def __init__(self, endpoint: Endpoint, budget: DailyBudget, caps: AdvisorPolicy) -> None:
        self.endpoint = endpoint
        self.caps = caps
        self.steps = self.tokens_in = self.tokens_out = 0
        self.cost_usd = ZERO
        self._budget = budget
        self._started_s = time.monotonic()

    @property
    def elapsed_s(self) -> float:
        return time.monotonic() - self._started_s

    def ask(self, request: Request) -> Choice:
        """Takes one step. A call of unknown cost is charged the most that it could cost."""
        day, ceiling_usd = now() // DAY, self.endpoint.ceiling_usd(request)
        self._check_caps(ceiling_usd)
        self._budget.reserve(day, ceiling_usd, self.caps.daily_cost_usd)
        self.steps += 1
        charged_usd = ceiling_usd
        try:
            completion = self.endpoint.complete(request, self.caps.max_time_s - self.elapsed_s)
            if (usage := completion.usage) and usage.prompt_tokens and usage.written_tokens:
                self.tokens_in += usage.prompt_tokens
                self.tokens_out += usage.written_tokens
                charged_usd = self.endpoint.cost_usd(usage.prompt_tokens, usage.written_tokens)
            return completion.choices[0]
        except Unbilled:
            charged_usd = ZERO
            raise
        finally:
            self.cost_usd += charged_usd
            self._budget.refund(day, ceiling_usd - charged_usd)

    def _check_caps(self, ceiling_usd: Decimal) -> None:
        if self.steps >= self.caps.max_steps:
            raise Failure("step_cap", f"no answer after {self.steps} steps (advisor.max_steps)")
        if self.cost_usd + ceiling_usd > self.caps.max_cost_usd:
            raise Failure(
                "cost_cap",
                f"the next call could pass ${plain(self.caps.max_cost_usd)} (advisor.max_cost_usd)",
            )
        if self.elapsed_s >= self.caps.max_time_s:
            raise Failure("timeout", "the time ran out before the model decided")
