"""A ledger of release 0.1.0 that meets every branch of method 1, as a bundle and a backup. They are never made again.

Each search is named after the case that it holds.
"""

import json
from pathlib import Path

import pytest

import trialbook
from tests.formats.frozen import restored, unpack
from tests.ledgers import codes

WIDE = Path(__file__).parent / "1" / "wide"
SELECTIONS, HOLDOUT_TESTS = 117, 19
DOUBTS = """winner_not_resampled looks_like_prices long_memory short_record unseen_tails heavy_tailed_family
    assumptions_in_doubt extended_until_significant"""
REASONS_OPEN = "opened_after_results no_space outside_space repeated_candidate late_amendment derived_trials backfilled"
OF_DATA = "looks_like_percent benchmark_gaps frequency_mismatch summary_not_adjusted superseded_revision"
OF_FAMILY = "shared_family unfinished_trials not_run retracted_trials unrecorded_trials manual_selection"
OF_HOLDOUTS = "leak possible_leak declared_exposure spent_holdout look_without_result failed_look"


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    return unpack(WIDE, tmp_path_factory.mktemp("wide"))


@pytest.fixture(scope="module")
def verified(unpacked):
    return trialbook.verify(unpacked / "project.bundle", (WIDE / "verifier.key").read_text())


@pytest.fixture(scope="module")
def stored(verified):
    """Each selection's body as plain JSON, by its position."""
    selections = (entry for search in verified.history.searches.values() for entry in search.selections)
    return {entry.position: json.loads(entry.body.model_dump_json()) for entry in selections}


def test_every_selection_and_holdout_test_replays(verified):
    replayed = trialbook.replay(verified)
    kinds = [item.kind for item in replayed]
    assert (kinds.count("selection"), kinds.count("holdout test")) == (SELECTIONS, HOLDOUT_TESTS)
    assert [(item.search, value) for item in replayed for value in item.comparisons if not value.agrees] == []


def test_the_selections_cover_method_1(stored):
    reports = [body["report"] for body in stored.values()]

    def seen(field):
        return {report[field] for report in reports}

    passes = {report["test"] for report in reports if report["verdict"] == "significant"}
    assert seen("method_version") == {1}
    assert seen("verdict") == {
        "unavailable",
        "not_significant",
        "needs_holdout",
        "significant",
        "confirmed",
        "not_confirmed",
    }
    assert passes == {"romano_wolf", "procedure", "holm", "deflated_sharpe"}
    assert seen("direction") == {"greater", "less", "two_sided"}
    assert seen("measure") == {"returns", "ic"}
    assert max(report["trials"]["resampled"] for report in reports) > 2048  # One tile's trials.
    assert any(len(report["rule"]["stages"]) > 1 for report in reports)
    assert any(report["rule"]["walk_forward"] for report in reports)
    assert any(len(body["selected"]) > 1 for body in stored.values())
    expected = f"{DOUBTS} {REASONS_OPEN} {OF_DATA} {OF_FAMILY} {OF_HOLDOUTS}".split()
    assert set(expected) - set().union(*map(codes, reports)) == set()


def test_the_backup_opens_and_every_selection_reads(new_database, tmp_path, unpacked, stored):
    with restored(unpacked / "backup.zip", tmp_path / "data", new_database) as api:
        assert api.get("/bundle").content == (unpacked / "project.bundle").read_bytes()
        for position, body in stored.items():
            read = api.read(f"/selections/{position}")
            assert (read["selected"], read["report"]["verdict"]) == (body["selected"], body["report"]["verdict"])
