from itertools import pairwise

import numpy as np
import pytest

from benchmarks.nulls import Null, crashes, gaussian, skewed
from trialbook.errors import UnavailableError
from trialbook.stats import (
    AdjustedFilter,
    Bound,
    Step,
    Window,
    apply_step,
    as_panel,
    describe,
    joint_test,
    measure,
    procedure_test,
)
from trialbook.stats.bootstrap.replicates import Design
from trialbook.stats.selection.layout import choose_layout
from trialbook.stats.selection.reruns import replicate_winners

RULES = {
    "default": [Step(0, 403, min_nonzero=20)],
    "drawdown": [Step(0, 200, metric="max_drawdown", keep=8), Step(205, 403, metric="calmar")],
    "filters": [
        Step(0, 250, allowed=np.arange(30) % 4 > 0, bounds=(Bound("hit_rate", 0.49),), metric="sortino", keep=9),
        Step(180, 403, adjusted=AdjustedFilter("benjamini_hochberg", 0.4), metric="mean", two_sided=True),
    ],
}


def select(steps, rows):
    alive = None
    for step in steps:
        alive = apply_step(step, measure(rows(step), step.needs, 252), alive).survivors
    return alive


def plain_winner(centred, layout, steps, drawn):
    def blocks(step):
        return [centred[layout.edges[b] : layout.edges[b + 1]] for b in drawn[layout.positions(step)]]

    alive = select(steps, lambda step: as_panel(np.vstack(blocks(step))))
    if not len(alive):
        return -np.inf
    sums = [np.nansum(b[:, alive[0]]) for b in blocks(steps[-1]) if not np.isnan(b[:, alive[0]]).all()]
    t = np.mean(sums) / np.std(sums, ddof=1) * np.sqrt(len(sums))
    return abs(t) if steps[-1].two_sided else t


@pytest.mark.parametrize("steps", RULES.values(), ids=RULES)
def test_replicates_equal_a_plain_loop_over_rows(family, remote, steps):
    layout, centred = choose_layout(steps, 6, 1), family.copy()
    for start, stop in pairwise(layout.edges[layout.strata]):
        rows = centred[start:stop]
        rows -= np.nansum(rows, axis=0) / np.maximum(1, (~np.isnan(rows)).sum(axis=0))
    plain = [plain_winner(centred, layout, steps, drawn) for drawn in layout.draw(Design(3, 60).bits(1), 60)]
    np.testing.assert_allclose(replicate_winners(remote(family), np.arange(30), steps, 6, 252, 60, 3), plain)


@pytest.mark.parametrize("metric", ["sharpe", "newey_west_t"])
def test_a_single_ranking_is_close_to_the_joint_test(noise, metric):
    panel = as_panel(noise)
    moments = describe(panel)
    winner = int(np.argmax(moments.sharpe))
    found = procedure_test(panel, [Step(metric=metric)], winner, 30, reps=1999)
    assert found.p_value == pytest.approx(joint_test(panel, moments, winner, 30).adjusted_p[winner], abs=0.06)


def two_stages(returns, seed):
    panel, steps = as_panel(returns), [Step(0, 200, keep=4), Step(200, 400)]
    winner = select(steps, lambda step: Window(panel, step.start, step.stop))[0]
    return procedure_test(panel, steps, int(winner), panel.trials, reps=199, seed=seed)


@pytest.mark.parametrize("process", [gaussian, skewed, crashes])
def test_two_stages_hold_their_size(process):
    runs = [two_stages(Null(process, (400, 20)).draw(seed), seed) for seed in range(100)]
    assert sum(run.p_value <= 0.05 and not run.blocked for run in runs) <= 12


def test_a_planted_edge_passes(noise):
    noise[:, 7] += 0.004
    assert two_stages(noise, 0).p_value == 1 / 200


def test_trials_not_evaluated_in_the_last_window_still_count(noise):
    noise[:, 7] += 0.0025
    full = two_stages(noise, 0)
    noise[200:, np.argsort(noise[:200].mean(axis=0))[:-6]] = np.nan
    assert two_stages(noise, 0).p_value > full.p_value


@pytest.mark.parametrize(("step", "winner"), [(Step(metric="score"), 0), (Step(), None), (Step(5, 5), 0)])
def test_what_cannot_be_resampled(noise, step, winner):
    with pytest.raises(UnavailableError):
        procedure_test(as_panel(noise), [step], winner, 30)
