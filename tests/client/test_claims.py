import pandas as pd
import pytest

import trialbook
from tests.looks import DATES, with_sharpe
from trialbook.errors import ConflictError, InvalidError, SealedError

INDEX = pd.to_datetime(DATES[:1000])
DATA = pd.Series(with_sharpe(0, 1000), INDEX)


def opened(book, name="s", data=DATA, reserve=0.3):
    return book.search(name, dataset="spx", data=data, periods_per_year=252, replicates=999, reserve=reserve)


def selected(book, name, seed):
    search = opened(book, name)
    dates = search.development(DATA).index
    with search.trial({"name": name}) as trial:
        trial.record(pd.Series(with_sharpe(2.5, len(dates), seed), dates))
    return search.select()


def later(sharpe, seed=9):
    return pd.Series(with_sharpe(sharpe, 300, seed), INDEX[700:])


def test_a_reserve_is_the_last_share_of_the_dates_and_survives_a_rerun_on_more_data(book, caplog):
    search = opened(book)
    assert [(one.name, one.start, one.end) for one in book.holdouts()] == [("spx-reserve", DATES[700], DATES[999])]
    with pytest.raises(SealedError), search.trial({}):
        pass
    selected(book, "s", 0)
    assert not caplog.records
    longer = pd.Series(with_sharpe(0, 1100), pd.to_datetime(DATES[:1100]))
    assert len(opened(book, data=longer).development(longer)) == 700
    assert "stays as it was sealed" in caplog.text
    assert len(book.holdouts()) == 1


def test_a_share_may_be_of_a_file_of_prices(book, tmp_path):
    (100 * (1 + DATA).cumprod()).rename("close").to_csv(tmp_path / "prices.csv", index_label="date")
    opened(book, data=tmp_path / "prices.csv")
    assert book.holdouts()[0].start == DATES[700]


def test_a_share_counts_a_panels_dates_once(book):
    panel = pd.DataFrame({"date": [*INDEX[:10], *INDEX[:2].repeat(20)], "value": 0.0})
    opened(book, data=panel)
    assert book.holdouts()[0].start == DATES[7]


@pytest.mark.parametrize(
    ("data", "reserve"), [(DATA, 30), (DATA, 1e-6), (DATA, "30%"), (DATA.values, 0.3), (None, 0.3)]
)
def test_a_reserve_that_cannot_be_placed_writes_nothing(book, data, reserve):
    with pytest.raises(InvalidError, match="reserve"):
        opened(book, data=data, reserve=reserve)
    assert book.entries().total == 0


def test_a_reserve_after_results_is_refused_and_the_search_goes_on(book):
    search = opened(book, reserve=None)
    with search.trial({"n": 1}) as trial:
        trial.record(DATA[:700])
    with pytest.raises(ConflictError, match="too late"):
        opened(book)
    assert opened(book, reserve=None).report().trials.recorded == 1


@pytest.mark.parametrize("form", ["list", "ids", "searches", "keys"])
def test_a_shared_look_takes_its_results_in_any_plain_form_and_replays(book, form, tmp_path):
    selections = [selected(book, name, seed) for seed, name in enumerate("ab")]
    look, results = book.look("spx-reserve", selections), [later(1.6, 1001), later(4)]
    names = {
        "ids": [one.id for one in selections],
        "searches": "ab",
        "keys": [one.selected[0].key for one in selections],
    }
    with pytest.raises(InvalidError, match="for 2 selections"):
        look.record(results[0])
    assert (look.confirmatory, look.plan.level) == (True, 0.025)
    replies = look.record(dict(zip(names[form], results, strict=True)) if form in names else results)
    assert replies.verdicts == [claim.result for claim in book.claims()] == ["confirmed"] * 2
    assert book.gate(selections[0])
    assert not book.gate(selections[0], max_alpha=0.01)
    replayed = trialbook.replay(trialbook.verify(book.export(tmp_path / "b"), book.verifier_key()))
    assert [one.agrees for one in replayed] == [True] * 4


def test_a_bundle_of_one_search_replays_a_claim_that_paid_for_others(book, tmp_path):
    for name, sharpe in (("es", -1), ("cl", 3)):
        data = DATA * len(name) * (3 + sharpe)
        search = book.search(name, dataset=name, new_dataset=True, data=data, periods_per_year=252, reserve=0.3)
        search.record_many(pd.DataFrame({name: with_sharpe(2.5, 700, 3 + sharpe)}, INDEX[:700]))
        reply = book.look(f"{name}-reserve", search.select()).record(later(sharpe)[:250], ended="delisted")
    assert reply.claims[0].adjusted_p == pytest.approx(3 * reply.claims[0].p_value)
    replayed = trialbook.replay(trialbook.verify(book.export(tmp_path / "b", "cl"), book.verifier_key()))
    assert [(one.search, one.agrees) for one in replayed] == [("cl", True)] * 2


def test_the_commands_go_from_a_reserve_to_the_gate(book, cli, tmp_path):
    assert cli("reserve", "spx", "--start", DATES[700]).code == 2
    assert "80% of the time" in cli("reserve", "spx", "--start", DATES[700], "--end", DATES[999]).out
    first, second = (selected(book, name, seed).id for seed, name in enumerate("ab"))
    assert cli("plan", "a", "--annual-sharpe", 1.5, "--json").json()["power"] == pytest.approx(0.47, abs=0.03)
    exposed = cli("expose", "spx-reserve", "--selection", first, "--selection", second)
    assert exposed.out.count("is confirmatory") == exposed.out.count("its power is") == 2
    exposure = cli("claims", "--search", "a", "--json").json()[0]["id"]
    refused = cli("gate", "a")
    assert (refused.code, f"Record the results of look {exposure}." in refused.out) == (1, True)
    later(4).rename("returns").to_csv(tmp_path / "a.csv", index_label="date")
    assert cli("conclude", exposure, tmp_path / "a.csv").out.startswith(f"Look {exposure}: confirmed.")
    passed = cli("gate", "a")
    assert (passed.code, "is confirmed: annual Sharpe 4" in passed.out) == (0, True)
    assert "Trials counted" in passed.out
    assert "pending" in cli("claims").out
