"""How the primary test behaves on this family's own series, with and without a planted edge."""

from dataclasses import asdict
from functools import partial

import numpy as np

from trialbook import stats
from trialbook.analysis.availability import need
from trialbook.analysis.method.inference import Inference
from trialbook.analysis.report.diagnostics import Workings
from trialbook.schema import statistics as results
from trialbook.stats.panel import Index


def calibration(workings: Workings) -> results.Calibration:
    """The procedure test is too costly to repeat, and on the default rule the stepdown stands in for it."""
    inference = workings.inference
    (group, moments), protocol = need(inference.sample), inference.protocol
    direct = protocol.test in ("holm", "deflated_sharpe")
    found = stats.calibrate(
        group.panel.named("calibrating"),
        moments,
        inference.count,
        seed=inference.family.search.seed,
        alpha=protocol.alpha,
        two_sided=inference.two_sided,
        decide=partial(_decide, inference) if direct else None,
    )
    effect, scale = found.detectable_effect, found.sharpe_per_error * protocol.periods_per_year**0.5
    return results.Calibration(
        **asdict(found),
        test=protocol.test if direct else "romano_wolf",
        detectable_annual_sharpe=None if effect is None else effect * scale,
    )


def _decide(inference: Inference, panel: stats.Panel, trials: Index, seed: int) -> int | None:
    """Holm, or the published deflated Sharpe, of a simulated family's best trial."""
    moments = stats.describe(panel)
    sides = np.sign(moments.sharpe) if inference.two_sided else 1.0
    best = int(np.argmax(np.nan_to_num(sides * moments.sharpe, nan=-np.inf)))
    if inference.protocol.test == "holm":
        t = np.fmin(sides * moments.t, sides * moments.newey_west_t)
        p = stats.holm(stats.student_p(t, moments.observations, inference.two_sided), inference.count)
    else:
        shape = (sides * moments.sharpe, moments.observations, sides * moments.skewness, moments.kurtosis)
        p = 1 - stats.deflated_sharpe(*shape, sharpes=moments.sharpe, counted=inference.count)
    return best if p[best] <= inference.protocol.alpha else None
