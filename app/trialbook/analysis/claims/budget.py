"""What a project's other claims ask of one more."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from trialbook.analysis.claims import register
from trialbook.record.history import History
from trialbook.schema.claims import Claim
from trialbook.stats.claims.budget import adjust_claims, claim_level


@dataclass(frozen=True)
class Budget:
    """For the claims on one holdout: the p of every other claim, and the run of failed looks before them."""

    alpha: float
    others: list[float]
    failures: int

    @classmethod
    def of(cls, claims: Sequence[Claim], holdout: str | None, alpha: float) -> "Budget":
        """A look whose result is withheld has failed, as far as later looks are concerned."""
        opened = min((claim.id for claim in claims if holdout and claim.holdout == holdout), default=math.inf)
        others = [claim for claim in claims if claim.counts and not (holdout and claim.holdout == holdout)]
        passes = (claim for claim in others if claim.has_passed and claim.is_sound and (claim.adjusted_p or 0) <= alpha)
        last_pass = max((claim.decided or 0 for claim in passes), default=0)
        earlier = (claim for claim in others if claim.kind == "look" and claim.id < opened)
        failures = sum((claim.decided or claim.id) > last_pass for claim in earlier)
        return cls(alpha, list(map(_standing_p, others)), failures)

    def adjust(self, p_values: Sequence[float | None]) -> list[float]:
        """Of all the claims on the holdout. None is "no result"."""
        own = [1.0 if p is None else p for p in p_values]
        return [float(p) for p in adjust_claims(own, self.others, self.failures)]

    def level(self, picks: int = 1) -> float:
        """The p with which one of this many picks passes, whatever the rest show."""
        return claim_level(self.alpha, [*self.others, *[1.0] * (picks - 1)], self.failures)

    def after_failing(self, picks: int) -> "Budget":
        return Budget(self.alpha, [*self.others, *[1.0] * picks], self.failures + picks)


def other_p_values(history: History, position: int, claim_id: int | None = None) -> list[float]:
    """What a forward test is adjusted for: the p of each of the project's other claims at `position`."""
    return [_standing_p(claim) for claim in register.claims(history, position) if claim.counts and claim.id != claim_id]


def adjusted_today(history: History, claim: Claim) -> float:
    """A decided look's p under this budget, which method 1 did not have."""
    claims = register.claims(history, claim.decided or claim.id)
    shared = [other for other in claims if other.holdout == claim.holdout]
    adjusted = Budget.of(claims, claim.holdout, claim.alpha).adjust([other.p_value for other in shared])
    return adjusted[[(other.id, other.key) for other in shared].index((claim.id, claim.key))]


def _standing_p(claim: Claim) -> float:
    """A claim that is over without having passed helps no other."""
    helps = claim.is_sound and claim.result in ("confirmed", "running")
    return claim.p_value if helps and claim.p_value is not None else 1.0
