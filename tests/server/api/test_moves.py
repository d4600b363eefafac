"""Moves that give a passing number elsewhere, and must not flatter a winner here."""

import numpy as np
import psycopg
import pytest

from tests.ledgers import codes, days, grid, noise, trial

LUCKY = noise(200, seed=0)
BEST = int(np.argmax(LUCKY.mean(axis=1) / LUCKY.std(axis=1)))
LOSERS = [n for n in range(200) if n != BEST]


@pytest.fixture
def honest(api):
    """A search of pure noise, fully recorded, whose winner passes when it is tested alone."""
    api.open(space=grid(200))
    api.record_all(LUCKY)
    report = api.report()
    assert report["winner"]["p_value"] < 0.01
    assert report["verdict"] == "not_significant"
    return report


@pytest.mark.parametrize("disguise", ["name", "alias", "revision"])
def test_reentering_the_winner(api, honest, disguise):
    dataset, values = ("alias", LUCKY[BEST]) if disguise == "alias" else ("d", LUCKY[BEST] + 1e-6)
    if disguise == "revision":
        api.write("/datasets/d/revisions", {"content_sha256": "1" * 64, "note": "one cent"})
    api.open("fresh", dataset, new_dataset=True, space=grid(1))
    api.record_all([values], "fresh")
    report = api.report("fresh")
    assert (report["verdict"], report["trials"]["counted"]) == ("not_significant", 201)
    assert "opened_after_results" in codes(report)


@pytest.mark.parametrize("fate", ["completed", "failed", "pruned", "started", "retracted"])
def test_hiding_the_losers(api, fate):
    api.open()
    api.record([trial(BEST, LUCKY[BEST])])
    assert api.report()["verdict"] == "needs_holdout"
    api.record([trial(n, status=fate.replace("retracted", "completed")) for n in LOSERS])
    for n in LOSERS if fate == "retracted" else ():
        api.write("/searches/s/retractions", {"key": f"t{n}", "reason": "bad"})
    report = api.report()
    assert (report["verdict"], report["trials"]["counted"]) == ("not_significant", 200)


def test_reentering_a_winner_that_was_recorded_in_parts(api):
    api.open()
    api.record_all(LUCKY[:, :250])
    api.record_all(LUCKY[:, 250:], dates=days(500)[250:])
    api.open("fresh", "alias", new_dataset=True, space=grid(1))
    api.record_all([LUCKY[BEST]], "fresh")
    assert api.report("fresh")["trials"]["counted"] == 201


def test_peeking_at_a_candidate_as_a_baseline(api):
    api.open(space=grid(1))
    api.record([{**trial(0, LUCKY[0], baseline=True), "key": "peek"}, trial(0, LUCKY[0, :120], dates=days(120))])
    assert "repeated_candidate" in codes(api.report())


def test_opening_a_search_for_each_window(api):
    dates = days(500)
    for name, start in zip("abcd", range(0, 500, 125), strict=True):
        api.open(name, space=grid(3), rule={"stages": [{"window": {"start": dates[start], "end": dates[start + 124]}}]})
    api.record_all(noise(3, edge=5), "a")
    for name in "bcd":
        api.record_all(noise(3, edge=5), name)
    counts = api.report("a")["trials"]
    assert (counts["tested"], counts["resampled"]) == (12, 3)


def test_padding_with_near_copies(api, honest):
    middling = LUCKY[np.argsort(LUCKY.mean(axis=1))[100]]
    api.record_all(middling + noise(2000, seed=1) / 100, first=200)
    report = api.report()
    before, after = (it["statistics"]["deflated_sharpe"] for it in (honest, report))
    assert report["winner"]["adjusted_p"] >= honest["winner"]["adjusted_p"]
    assert after["published"] > 0.9 > before["published"]
    assert after["probability"] == after["resampled"] <= before["resampled"]


def test_stopping_as_soon_as_a_winner_appears(api):
    for name, space in (("committed", grid(200)), ("free", None)):
        api.open(name, name, new_dataset=True, space=space)
    api.record_all([LUCKY[BEST]], "committed")
    api.record_all([LUCKY[BEST] * 2], "free")
    committed = api.report("committed")
    assert (committed["verdict"], committed["trials"]["counted"]) == ("not_significant", 200)
    assert api.report("free")["verdict"] == "needs_holdout"


def test_stopping_when_the_series_is_long_enough_to_pass(api):
    api.open(space=grid(1))
    values, dates = noise(1, seed=1)[0], days(500)
    values += 2.2 * values.std() / 500**0.5 - values.mean()
    for start in range(0, 500, 50):
        api.record([trial(0, values[start : start + 50], dates=dates[start : start + 50])])
    report = api.report()
    assert report["verdict"] == "needs_holdout"
    assert "extended_until_significant" in codes(report)


def test_typing_a_smaller_count_or_trying_seeds_and_tests(api, honest):
    knobs = {"trials": 1, "counted": 1, "seed": 7, "block_length": 1, "test": "holm", "alpha": 0.5}
    assert api.report(**knobs) == honest
    for name, value in knobs.items():
        api.write("/searches/s/selections", {name: value}, 422)
    api.open("seeded", seed=7, expect=422)
    for changes in ({"unrecorded_trials": 50}, {"unrecorded_trials": 0, "space": grid(300)}, {"space": grid(1)}):
        api.write("/searches/s/amendments", {"reason": "r", "changes": changes})
    assert api.report()["trials"]["counted"] == 350


def test_posting_another_result_under_a_used_key(api, honest):
    better = trial(0, LUCKY[0] + 0.01)
    api.record([better], expect=409)
    assert api.report() == honest
    api.record([{**better, "attempt": 2}])
    report = api.report()
    assert (report["verdict"], report["trials"]["counted"]) == ("needs_holdout", 201)
    assert [row["attempt"] for row in api.rows() if row["key"] == "t0"] == [1, 2]


@pytest.mark.parametrize(
    "changes", [{"rule": {"stages": [{"metric": "mean"}]}}, {"alpha": 0.5}, {"benchmark": -0.9}, {"test": "holm"}]
)
def test_changing_the_protocol_after_results(api, honest, changes):
    api.write("/searches/s/amendments", {"reason": "r", "changes": changes})
    report = api.report()
    assert (report["verdict"] != "significant", report["family"]["closed"]) == (True, False)
    assert any(next(iter(changes)) in it["message"] for it in report["findings"] if it["code"] == "late_amendment")


@pytest.mark.parametrize("holdout", ["h", "renamed"])
def test_looking_again_or_sealing_the_same_dates_anew(api, honest, holdout):
    dates = days(700)[500:]
    api.write("/holdouts", {"name": "h", "dataset": "d", "start": dates[0], "end": dates[-1]})

    def look(name, edge):
        exposure = api.write(f"/holdouts/{name}/exposures", {"selection": api.select()["id"]})
        result = {"key": f"t{BEST}", "values": noise(1, 200, 5, edge)[0].tolist()}
        return api.write(f"/exposures/{exposure['id']}/results", {"dates": dates, "trials": [result]})

    assert look("h", -1)["verdict"] == "not_confirmed"
    resealed = {"name": "renamed", "dataset": "alias", "derived_from": "d", "start": dates[0], "end": dates[-1]}
    assert api.write("/holdouts", resealed)["exposed"]
    again = look(holdout, 9)
    assert (again["test"]["trials"][0]["passed"], again["confirmatory"], again["verdict"]) == (
        True,
        False,
        "not_confirmed",
    )
    assert api.report()["verdict"] == "not_confirmed"


@pytest.mark.parametrize(
    ("statement", "place"),
    [
        ("UPDATE entries SET data = replace(encode(data, 'escape'), '\"t7\"', '\"t8\"')::bytea WHERE {}", "Entry 10 "),
        ("DELETE FROM entries WHERE position = 10 AND {}", "entry 10 "),
        (
            "UPDATE entries SET (leaf, data) = (SELECT leaf, data FROM entries o WHERE o.project = entries.project"
            " AND o.position = 21 - entries.position) WHERE position IN (10, 11) AND {}",
            "entry 10 ",
        ),
        ("UPDATE series SET data = set_byte(data, 0, get_byte(data, 0) # 1) WHERE {}", "of entry 3 "),
        (
            "DELETE FROM entries WHERE position > 100 AND {}; UPDATE projects SET size = 100 WHERE name = '{}'",
            "entry 101 ",
        ),
    ],
    ids=["edit", "drop", "reorder", "series", "cut"],
)
def test_changing_the_log_as_the_superuser(served, api, honest, cli, tmp_path, statement, place):
    (tmp_path / "kept").write_bytes(api.get("/checkpoint").content)

    def verify():
        (tmp_path / "bundle").write_bytes(api.get("/bundle").content)
        return cli(
            "verify", tmp_path / "bundle", "--key", api.get("/verifier-key").text, "--checkpoint", tmp_path / "kept"
        )

    assert verify().code == 0
    with psycopg.connect(served.owner_url) as connection:
        rules = "".join(
            f"ALTER TABLE {table} {{0}} TRIGGER append_only;" for table in ("entries", "series", "projects")
        )
        edit = statement.format(f"project = (SELECT id FROM projects WHERE name = '{api.project}')", api.project)
        connection.execute(f"{rules.format('DISABLE')} {edit}; {rules.format('ENABLE ALWAYS')}")
    failed = verify()
    assert (failed.code, place in failed.err) == (1, True), failed.err
