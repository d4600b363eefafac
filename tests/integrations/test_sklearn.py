import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from arch.data import nasdaq, sp500
from numpy.testing import assert_allclose, assert_array_equal
from skfolio.model_selection import WalkForward, cross_val_predict
from skfolio.optimization import MeanRisk
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import Lasso, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    KFold,
    RandomizedSearchCV,
    ShuffleSplit,
    TimeSeriesSplit,
)
from sklearn.pipeline import Pipeline

from tests.ledgers import codes
from trialbook.errors import InvalidError, SealedError
from trialbook.integrations.sklearn import fit

CLOSES = pd.DataFrame({"sp500": sp500.load()["Adj Close"], "nasdaq": nasdaq.load()["Adj Close"]})
ASSETS = CLOSES.pct_change().loc["2016":"2017"]
X, Y = ASSETS.shift().iloc[1:], ASSETS.sp500.iloc[1:]
FOLDS = TimeSeriesSplit(3)
ALPHAS = {"alpha": [1e-4, 1e-2]}


def by_sign(model, X, y):
    return np.sign(model.predict(X)) * y


def out_of_fold(model, folds=FOLDS):
    parts = [by_sign(model.fit(X.iloc[a], Y.iloc[a]), X.iloc[b], Y.iloc[b]) for a, b in folds.split(X)]
    return pd.concat(parts).sort_index()


@pytest.fixture
def search(book):
    return book.search("models", dataset="indices", periods_per_year=252)


def test_portfolios_have_skfolios_own_sharpe_ratios(search):
    grid, folds = {"l2_coef": [0.0, 1e-3], "max_weights": [0.6, 1.0]}, WalkForward(train_size=120, test_size=120)
    searcher = fit(GridSearchCV(MeanRisk(), grid, cv=folds), search, ASSETS)
    rows = search.trials()
    assert sorted(map(str, searcher.cv_results_["params"])) == sorted(
        str({name: float(value) for name, value in row.params.items()}) for row in rows
    )
    for row in rows:
        portfolio = cross_val_predict(MeanRisk(**row.params), ASSETS, cv=folds)
        assert row.annual_sharpe == pytest.approx(portfolio.annualized_sharpe_ratio, rel=1e-9)
        assert search.series(row).dates == list(portfolio.returns_df.index.strftime("%F"))
    assert search.space["grid"] == grid
    assert not {"no_space", "late_amendment", "outside_space"} & set(codes(search.report().model_dump()))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scoring": ["r2", "neg_mean_absolute_error"], "refit": "r2", "return_train_score": True},
        {"scoring": lambda model, X, y: {"fit": model.score(X, y), "none": 0}, "refit": "fit"},
        {"scoring": "r2", "n_jobs": 2},
        {"cv": KFold(3, shuffle=True, random_state=0)},
    ],
    ids=["plain", "several metrics", "a function", "processes", "shuffled"],
)
def test_folds_are_joined_and_the_search_is_unchanged(search, options):
    searcher, plain = (GridSearchCV(Ridge(), ALPHAS, **{"cv": FOLDS} | options) for _ in range(2))
    # A lambda goes to workers by value, so that they need not import this file.
    assert fit(searcher, search, X, Y, returns=lambda model, X, y: np.sign(model.predict(X)) * y) is searcher
    plain.fit(X, Y)
    assert (vars(searcher).keys(), repr(searcher), repr(searcher.scorer_)) == (
        vars(plain).keys(),
        repr(plain),
        repr(plain.scorer_),
    )
    for name in (name for name in plain.cv_results_ if name.endswith(("_score", "_r2", "_fit"))):
        assert_array_equal(searcher.cv_results_[name], plain.cv_results_[name])
    rows = search.trials()
    assert len(rows) == 2
    for row in rows:
        expected, series = out_of_fold(Ridge(**row.params), plain.cv), search.series(row)
        assert series.dates == list(expected.index.strftime("%F"))
        assert_allclose(series.values, expected)


def test_a_fitted_search_pickles_without_trialbook_and_a_rerun_adds_nothing(book, search):
    searcher = fit(GridSearchCV(Ridge(), ALPHAS, cv=FOLDS), search, X, Y, returns=by_sign)
    assert b"trialbook" not in pickle.dumps(searcher)
    size = book.entries().total
    fit(searcher, book.search("models"), X, Y, returns=by_sign)
    assert book.entries().total == size


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_the_scorer(search, routing):
    weights = np.linspace(1, 9, len(X))
    with sklearn.config_context(enable_metadata_routing=routing):
        model, scorer = Ridge(), get_scorer("r2")
        if routing:
            model.set_fit_request(sample_weight=True), scorer.set_score_request(sample_weight=True)
        searcher, plain = (GridSearchCV(model, ALPHAS, cv=FOLDS, scoring=scorer) for _ in range(2))
        fit(searcher, search, X, Y, returns=by_sign, sample_weight=weights)
        assert searcher.best_score_ == plain.fit(X, Y, sample_weight=weights).best_score_


def test_arrays_give_undated_series_in_the_order_of_their_rows(search):
    folds = KFold(3, shuffle=True, random_state=0)
    fit(GridSearchCV(Ridge(), {"alpha": [1]}, cv=folds), search, X.to_numpy(), Y.to_numpy(), returns=by_sign)
    series = search.series(search.trials()[0])
    assert series.dates is None
    assert_allclose(series.values, out_of_fold(Ridge(), folds))


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::sklearn.exceptions.FitFailedWarning")
def test_failures_count_and_estimators_are_named(search):
    grid = [{"model": [Ridge(alpha=2), Lasso(alpha=1e-6)]}, {"model__alpha": [-1]}]
    fit(GridSearchCV(Pipeline([("model", Ridge())]), grid, cv=FOLDS), search, X, Y, returns=by_sign)
    assert {row.key: (row.status, row.error) for row in search.trials()} == {
        'model="Ridge(alpha=2)"': ("completed", None),
        'model="Lasso(alpha=1e-06)"': ("completed", None),
        "model__alpha=-1": ("failed", "It failed in 3 of 3 folds."),
    }
    assert len(search.space["candidates"]) == 3


def test_a_random_sample_is_the_space(search):
    searcher = RandomizedSearchCV(Ridge(), {"alpha": np.logspace(-5, 0, 50)}, n_iter=3, cv=FOLDS)
    fit(searcher, search, X, Y, returns=by_sign)
    assert search.space["grid"]["alpha"] == [params["alpha"] for params in searcher.cv_results_["params"]]
    assert search.report().trials.counted == 3


def test_halving_prunes_those_that_it_drops(search):
    grid = {"alpha": [1e-4, 1e-3, 1e-2, 1e-1]}
    fit(HalvingGridSearchCV(Ridge(), grid, factor=2, cv=FOLDS, random_state=0), search, X, Y, returns=by_sign)
    counts = search.report().trials
    assert (counts.counted, counts.completed, counts.pruned) == (4, 1, 3)


def test_many_rows_to_a_date_need_one_return_for_it_and_the_mended_run_costs_nothing(search):
    rows, targets = X[:500].iloc[np.repeat(range(500), 2)], Y[:500].iloc[np.repeat(range(500), 2)]
    searcher = GridSearchCV(Ridge(), ALPHAS, cv=KFold(2))
    with pytest.raises(InvalidError, match="A date has several returns"):
        fit(searcher, search, rows, targets, returns=by_sign)
    with pytest.raises(InvalidError, match="could not be computed: ZeroDivisionError"):
        fit(searcher, search, rows, targets, returns=lambda *fold: 1 / 0)
    assert search.report().trials.unfinished == 2
    fit(searcher, search, rows, targets, returns=lambda *fold: by_sign(*fold).groupby(level=0).mean())
    assert [(row.attempt, row.observations) for row in search.trials()] == [(1, 500)] * 2


def test_refusals_come_before_anything_is_recorded(book, search):
    with pytest.raises(InvalidError, match="returns=lambda"):
        fit(GridSearchCV(Ridge(), ALPHAS), search, X, Y)
    with pytest.raises(InvalidError, match="folds overlap"):
        fit(GridSearchCV(Ridge(), ALPHAS, cv=ShuffleSplit(random_state=0)), search, X, Y, returns=by_sign)
    book.seal("early", dataset="indices", start="2016-01-01", end="2016-02-01")  # Only ever trained on.
    with pytest.raises(SealedError):
        fit(GridSearchCV(Ridge(), ALPHAS, cv=FOLDS), book.search("models"), X, Y, returns=by_sign)
    assert (search.details().protocol.space, len(search.trials())) == (None, 0)


def test_its_result_objects_are_pointed_to_the_adapter(search):
    searcher = GridSearchCV(Ridge(), ALPHAS, cv=FOLDS).fit(X, Y)
    for result in (searcher, searcher.cv_results_):
        with pytest.raises(InvalidError, match=r"trialbook\.integrations\.sklearn\.fit"):
            search.record_many(result)
