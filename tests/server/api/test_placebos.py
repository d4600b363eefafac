import numpy as np
import pytest

import trialbook
from tests.ledgers import days, grid, noise
from trialbook.audit.placebos import comparisons
from trialbook.record.entries import Entry

VALUES, DATES = noise(20, 100), days(100)


@pytest.fixture
def placebo(api):
    api.open(space=grid(1), replicates=999)
    api.record_all(VALUES[:1])
    api.write("/holdouts", {"name": "h", "dataset": "d", "start": days(200)[100], "end": days(200)[-1]})
    return register(api, 201)


def register(api, expect, **terms):
    body = {"data": "returns", "runs": 19, "dates": DATES, "values": VALUES[0].tolist(), **terms}
    return api.write("/searches/s/placebos", body, expect)


def run(api, placebo, number, values, expect, dates=DATES):
    body = {"seed": placebo["pending"][number], "dates": dates, "values": values.tolist()}
    return api.write(f"/placebos/{placebo['id']}/runs", body, expect)


def test_runs_come_in_any_order_and_each_seed_has_one_result(api, placebo):
    assert len(set(placebo["pending"])) == 19
    assert run(api, placebo, 5, VALUES[1], 201)["pending"] == placebo["pending"][:5] + placebo["pending"][6:]
    run(api, placebo, 5, VALUES[1], 200)
    run(api, placebo, 5, VALUES[2], 409)
    run(api, {**placebo, "pending": [1]}, 0, VALUES[2], 422)
    assert register(api, 200, carry=0.5)["carry"] == 0
    assert api.read(f"/placebos/{placebo['id']}", position=placebo["id"]) == placebo
    (listed,) = api.read("/searches/s/placebos")["items"]
    assert listed["figures"] == [pytest.approx(VALUES[1].mean() / VALUES[1].std(ddof=1) * 252**0.5)]


def test_a_run_on_sealed_dates_is_not_stored(api, placebo):
    assert "holdout 'h'" in str(run(api, placebo, 0, np.tile(VALUES[1], 2), 422, days(200)))


def test_a_reader_can_read_a_placebo_and_not_add_to_it(api, placebo):
    with api.as_role("reader") as reader:
        assert reader.read(f"/placebos/{placebo['id']}") == placebo
        run(reader, placebo, 0, VALUES[1], 403)
        register(reader, 403)


def test_replay_notices_a_figure_that_its_series_does_not_give(api, placebo, book, tmp_path):
    run(api, placebo, 0, VALUES[1] + 0.0003, 201)
    verified = trialbook.verify(book.export(tmp_path / "bundle"), book.verifier_key())
    log = verified.history.placebo(placebo["id"])
    body = log.runs[0].body
    figures = body.figures.model_copy(update={"mean": body.figures.mean - 0.0003})
    log.runs[0] = Entry(position=log.id + 1, time="", author="", body=body.model_copy(update={"figures": figures}))
    assert [one.name for one in comparisons(verified.history, log, verified.blobs) if not one.agrees] == ["run 1.t"]
