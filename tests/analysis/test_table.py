import pytest

from tests.ledgers import trial
from tests.looks import with_sharpe


def test_keys_sort_by_their_numbers_and_a_stray_space_filters_nothing_out(api):
    api.open()
    keys = ["a=0.25", "a=0.5", "a=1", "a=2", "a=10", "b"]
    api.record([trial(n, key=key, score=n) for n, key in enumerate(keys[::-1])])
    assert [row["key"] for row in api.rows(sort="key")] == keys
    assert [row["key"] for row in api.rows(contains="a=2 ")] == ["a=2"]


@pytest.mark.parametrize(("direction", "sign"), [("greater", 1), ("less", -1)])
def test_a_trial_that_fell_has_the_value_that_it_lost_on_and_is_found_by_its_fate(api, direction, sign):
    rule = {"stages": [{"filters": [{"metric": "observations", "min": 200}]}]}
    api.open(replicates=999, direction=direction, rule=rule)
    api.record_all([sign * with_sharpe(sharpe, 300, sharpe) for sharpe in (2, 1)])
    api.record_all([sign * with_sharpe(3, 100)], first=2)
    lost = {
        fallen["reason"]: [(row["key"], row["lost_on"], row["lost_at"]) for row in api.rows(fate=fallen["fate"])]
        for fallen in api.report()["stages"][0]["fell"]
        if fallen["count"]
    }
    assert lost == {
        "outranked": [("t1", "sharpe", pytest.approx(sign))],
        "failed the filter on observations": [("t2", "observations", 100)],
    }
    assert api.report()["winner"]["lost_on"] is None
