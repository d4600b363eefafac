"""A plan: the chance that a holdout confirms the winner, against its length."""

from trialbook.analysis.claims.curve import PowerCurve
from trialbook.schema.claims import Plan
from trialbook.server.web.charts.canvas import INK, SEALED, WINNER, Chart, canvas
from trialbook.stats.claims.power import TARGET_POWER


def power_by_length(plan: Plan, curve: PowerCurve) -> Chart:
    with canvas() as on:
        on.axes.plot(curve.years, curve.power, color=WINNER, label="Power")
        on.axes.axhline(TARGET_POWER, color=INK, linestyle="--", linewidth=1, label=f"{TARGET_POWER:.0%}")
        if curve.sealed is not None and plan.power is not None:
            on.axes.plot(curve.sealed, plan.power, "D", color=SEALED, label="The holdout", clip_on=False, zorder=4)
        on.axes.set(xlabel="Years in the holdout", xlim=(0, curve.years[-1]), ylim=(0, 1))
        on.percent_axis()
        on.legend()
        return on.chart(
            f"The chance that a holdout of each length confirms a true Sharpe ratio of {plan.annual_sharpe:.2f}, "
            f"when it takes p {plan.level:.2g} to pass."
        )
