"""Claims and plans in sentences, the same for a report, a page and a command."""

from trialbook.schema.claims import Claim, Plan
from trialbook.schema.headlines import number
from trialbook.schema.wording import plural

_LIFETIME = 100
_RESULTS = {
    "pending": "has no result yet",
    "confirmed": "is confirmed",
    "not_confirmed": "is not confirmed",
    "inconclusive": "is inconclusive",
    "running": "is running",
    "decayed": "has decayed",
    "ended": "ended undecided",
}


def title(claim: Claim) -> str:
    test = f"Forward test {claim.id}" if claim.kind == "forward" else f"Look {claim.id} at holdout {claim.holdout!r}"
    return test + (f" ({claim.look} of {claim.looks} planned)" if claim.looks > 1 else "")


def outcome(claim: Claim) -> str:
    """What follows the pick's name in a sentence."""
    figures = _figures(claim)
    notes = [f" It ended early: {claim.ended}"] if claim.ended else []
    why = "its backtest has look-ahead" if claim.look_ahead else "its dates had been seen"
    notes += [f" It is void, since {why}."] if claim.void else []
    result = "confirms nothing" if claim.void and claim.result == "confirmed" else _RESULTS[claim.result]
    return f"{result}{figures and ': '}{figures}.{''.join(notes)}"


def told(claim: Claim) -> str:
    return f"{title(claim)}, of {claim.key!r} in search {claim.search!r}, {outcome(claim)}"


def _figures(claim: Claim) -> str:
    measures = (("annual Sharpe", claim.annual_sharpe), ("IC", claim.ic))
    parts = [
        f"{name} {number(value)} on {claim.observations:,} observations"
        for name, value in measures
        if value is not None
    ]
    if claim.p_value is not None:
        parts.append(f"p {number(claim.p_value)}, adjusted {number(claim.adjusted_p)} at alpha {claim.alpha:g}")
    return ", ".join(parts)


def planned(plan: Plan, years: float | None) -> str:
    """`years` is the length of the holdout that the plan is for, if there is one."""
    sentences = []
    if years is None:
        sentences.append("There is no unspent holdout.")
    else:
        name = f"Holdout {plan.holdout!r} ({years_of(years)})" if plan.holdout else f"A holdout of {years_of(years)}"
        finds = (
            f"finds an annual Sharpe ratio of {plan.smallest_edge:.2f} 80% of the time" if plan.smallest_edge else ""
        )
        sentences.append(f"{name} {finds or 'is too short to find any edge'}.")
    if plan.annual_sharpe is not None:
        sentences.append(_at_expected(plan, plan.annual_sharpe))
    if plan.claims:
        others = plural(plan.claims, "other claim")
        sentences.append(f"With {others} in the project, it takes p {plan.level:.2g} to pass.")
    return " ".join(sentences)


def _at_expected(plan: Plan, annual_sharpe: float) -> str:
    if plan.years is None:
        return f"The expected Sharpe ratio is {annual_sharpe:.2f}, so no length is likely to confirm it."
    chance = "" if plan.power is None else f"its power is {plan.power:.0%}, and "
    return f"At a Sharpe ratio of {annual_sharpe:.2f}, {chance}80% power takes {years_of(plan.years)}."


def years_of(years: float) -> str:
    if years > _LIFETIME:
        return f"over {_LIFETIME} years"
    return f"{years:.1f} years" if years >= 0.5 else plural(max(round(years * 365.25), 1), "day")
