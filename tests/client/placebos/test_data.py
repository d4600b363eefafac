import numpy as np
import pandas as pd
import polars as pl
import pytest
from arch.data import nasdaq, sp500
from numpy.testing import assert_allclose, assert_array_equal

from trialbook.client.placebos.data import PlaceboData
from trialbook.client.placebos.moves import Signs
from trialbook.errors import InvalidError

BARS = {"spx": sp500.load()[-400:], "LOW": nasdaq.load()[-400:]}
SPX = BARS["spx"]
PRICES = pd.DataFrame({name: bars["Close"] for name, bars in BARS.items()})
RETURNS = PRICES.pct_change()
FIELDS = ["Open", "High", "Low", "Close", "Volume"]


def test_signs_are_fair_and_independent_across_dates_seeds_and_parts_of_a_bar():
    times = np.arange(2_000) * 86_400_000_000
    body, gap = np.array([Signs.of(seed, times) for seed in range(200)]).transpose(1, 0, 2)
    for product in (
        body,
        gap,
        body * gap,
        body[1:] * body[:-1],
        body[:, 1:] * body[:, :-1],
        body[:, 7:] * body[:, :-7],
    ):
        assert abs(product.mean()) < 4 / product.size**0.5


def test_assets_share_their_signs_and_keep_the_size_of_every_move():
    source = PlaceboData(RETURNS)
    signs = (source(1) / RETURNS).dropna()
    assert (source.kind, set(signs["spx"])) == ("returns", {-1, 1})
    assert_array_equal(signs["spx"], signs["LOW"])
    assert not source(1).equals(source(2))
    assert_allclose(PlaceboData(PRICES)(1).pct_change(), source(1), atol=1e-14)
    assert_allclose(np.expm1(PlaceboData(np.log1p(RETURNS), "log_returns")(1)), source(1), atol=1e-14)


def test_a_price_is_a_fair_bet_and_stays_above_zero_across_gaps_and_huge_moves():
    source = PlaceboData(np.array([np.nan, 10, 30, np.nan, 15, 18]), "prices")
    paths = np.array([source(seed) for seed in range(2_000)])
    assert np.isnan(paths[:, [0, 3]]).all()
    assert np.nanmin(paths) > 0
    assert paths[:, -1].mean() == pytest.approx(10, abs=4 * paths[:, -1].std() / 2_000**0.5)


def test_a_bar_is_mirrored_about_its_open_and_its_gap_has_a_sign_of_its_own():
    source = PlaceboData(SPX)
    bars = source(3)
    assert source.kind == "bars"
    assert (bars.High >= bars[["Open", "Close"]].max(axis=1)).all()
    assert (bars.Low <= bars[["Open", "Close"]].min(axis=1)).all()
    assert_allclose((bars.High - bars.Low) / bars.Open, (SPX.High - SPX.Low) / SPX.Open)
    assert_allclose(bars["Adj Close"], bars.Close)
    assert bars.Volume.equals(SPX.Volume)
    body = ((bars.Close / bars.Open - 1) / (SPX.Close / SPX.Open - 1)).dropna()
    gap = ((bars.Open / bars.Close.shift() - 1) / (SPX.Open / SPX.Close.shift() - 1)).dropna()
    assert_allclose([*body.abs(), *gap.abs()], 1, rtol=1e-6)
    assert abs((body * gap).mean()) < 0.2


def test_dividends_in_an_adjusted_close_leave_no_drift():
    paying = SPX.assign(**{"Adj Close": SPX.Close * 1.002 ** np.arange(400)})
    source = PlaceboData(paying)
    assert abs(np.mean([source(seed)["Adj Close"].pct_change().mean() for seed in range(20)])) < 0.0004


def test_every_layout_of_the_same_bars_gives_the_same_placebo():
    expected = PlaceboData(BARS["LOW"])(5)[FIELDS]
    stacked = pd.concat(BARS, names=["ticker"])
    wide = pd.concat(BARS, axis=1)
    shuffled = stacked.reset_index().sample(frac=1, random_state=0)
    numbered = shuffled.assign(ticker=(shuffled.ticker == "LOW").astype(int))
    cube = np.stack([bars[FIELDS] for bars in BARS.values()], axis=1)
    flat = wide.set_axis(["_".join(name) for name in wide.columns], axis=1)
    for found in (
        PlaceboData(BARS)(5)["LOW"][FIELDS],
        PlaceboData(stacked)(5).loc["LOW"][FIELDS],
        PlaceboData(wide)(5)["LOW"][FIELDS],
        PlaceboData(wide.swaplevel(axis=1))(5).swaplevel(axis=1)["LOW"][FIELDS],
        PlaceboData(flat)(5)[[f"LOW_{field}" for field in FIELDS]],
        PlaceboData(shuffled)(5).query("ticker == 'LOW'").sort_index()[FIELDS],
        PlaceboData(numbered, asset="ticker")(5).query("ticker == 1").sort_index()[FIELDS],
        PlaceboData(pl.from_pandas(shuffled))(5).filter(ticker="LOW").sort("Date")[FIELDS].to_numpy(),
        PlaceboData(cube, "bars", dates=SPX.index)(5)[:, 1],
        PlaceboData(cube[:, 1], "bars", dates=SPX.index)(5),
    ):
        assert_allclose(found, expected)


def test_a_series_comes_back_as_what_it_was_and_the_original_is_untouched():
    returns = RETURNS["spx"]
    kept, column = returns.copy(), pl.from_pandas(returns)
    assert PlaceboData(returns)(1).index.equals(returns.index)
    flipped = PlaceboData(column)(1)
    assert (flipped.name, flipped.null_count()) == ("spx", 1)
    assert_array_equal(flipped.to_numpy(), PlaceboData(returns.to_numpy())(1))
    assert returns.equals(kept)


def test_a_kept_column_is_left_as_it_is():
    data = RETURNS.assign(rate=np.linspace(0.01, 0.02, 400), note="text")
    assert PlaceboData(data, keep="rate")(1)[["rate", "note"]].equals(data[["rate", "note"]])


@pytest.mark.parametrize(
    ("data", "options", "fault"),
    [
        (100 * RETURNS, {}, "not clear what column 'spx' holds"),
        (1 + RETURNS, {}, "not clear"),
        (PRICES.spx - PRICES.spx.mean(), {}, "not clear"),
        (RETURNS.assign(price=PRICES.spx), {}, "'price' looks like prices, and 'LOW' like returns"),
        (PRICES, {"kind": "returns"}, "looks like prices"),
        (RETURNS, {"kind": "prices"}, "above zero"),
        (SPX.assign(average=SPX.Close.rolling(5).mean()), {}, "'average' is no part of a bar"),
        (SPX.drop(columns="Low"), {}, "both high and low"),
        (SPX[FIELDS[:4]].to_numpy(), {}, 'Declare kind="bars"'),
        (PRICES, {"kind": "bars"}, "in the order"),
        (pd.concat([PRICES, PRICES]), {}, "asset="),
        ({"one": PRICES, "other": RETURNS}, {}, "mixes prices and returns"),
        (PRICES, {"keep": ["absent"]}, "no column 'absent'"),
        (PRICES, {"kind": "levels"}, "kind is one of"),
        ([1.0, 2.0], {}, "NumPy array"),
    ],
)
def test_data_that_could_be_misread_is_refused(data, options, fault):
    with pytest.raises(InvalidError, match=fault):
        PlaceboData(data, **options)
