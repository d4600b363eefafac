"""Published files, which have no licence to be copied here."""

from pathlib import Path

import numpy as np
import pytest

from trialbook.importers import Options, read

DATA = Path(__file__).parents[3] / "shared" / "data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data is absent")


@pytest.mark.parametrize(
    ("name", "options", "count", "winner", "sharpe"),
    [
        ("cz_returns.csv", Options(percent=True), 207, "AnnouncementReturn", 2.033467),
        ("french_factors.CSV", Options(percent=True, ignore=("RF",)), 3, "Mkt-RF", 0.416740),
        ("edhec.csv", Options(), 13, "Equity Market Neutral", 2.308921),
        ("stoxx_semicolon.csv", Options(), 20, "STXE 600 Food&Bevrg € Pr", 0.758560),
    ],
)
def test_highest_sharpe(name, options, count, winner, sharpe):
    trials = read(DATA / name, options).trials
    ratios = {t.key: np.nanmean(t.values) / np.nanstd(t.values, ddof=1) * 12**0.5 for t in trials}
    assert (len(ratios), max(ratios, key=ratios.get)) == (count, winner)
    assert ratios[winner] == pytest.approx(sharpe, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "shape", "count"),
    [
        ("jkp_themes.csv", "long", 13),
        ("cz_tstats.csv", "rows", 207),
        ("optuna_trials.csv", "rows", 100),
        ("sklearn_cv_results.csv", "rows", 9),
    ],
)
def test_every_trial_has_a_result(name, shape, count):
    table = read(DATA / name, Options(periods_per_year=12))
    keys = {t.key for t in table.trials if t.values is not None or t.summary or t.score is not None}
    assert (table.shape, len(keys)) == (shape, count)
