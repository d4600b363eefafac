import pytest

from tests.ledgers import codes, days, grid, noise, trial


def revise(api, digit, dataset="d", **facts):
    return api.write(f"/datasets/{dataset}/revisions", {"content_sha256": digit * 64, **facts})["id"]


def amend(api, expect=(200, 201), **changes):
    return api.write("/searches/s/amendments", {"reason": "r", "changes": changes}, expect)


def test_opening_again_returns_the_search_or_names_what_differs(api):
    protocol = {
        "space": {"grid": {"seed": [2**64 - 1, 1e20, 1.0]}},
        "benchmark": {"dates": days(2), "values": [0.1, 0]},
    }
    assert api.open(**protocol, expect=201) == api.open(**protocol, expect=200)
    assert api.open(space=grid(2), alpha=0.1, expect=409)["field"] == "benchmark,space,alpha"


def test_a_mistyped_dataset_cannot_escape_the_history(api):
    api.open(dataset="sp500")
    assert "'sp500'" in api.open("t", "sp50", expect=422)["detail"]
    api.write("/datasets/sp50/revisions", {"content_sha256": "a" * 64}, 422)
    api.open("t", "ftse", new_dataset=True)
    assert [it["name"] for it in api.read("/datasets")] == ["sp500", "ftse"]


@pytest.mark.parametrize(
    ("protocol", "field"),
    [
        ({"space": 1000}, "space"),
        ({"space": {"grid": {"n": []}}}, "space.grid.n"),
        ({"name": "a/b"}, "name"),
        ({"periods_per_year": 0}, "periods_per_year"),
        ({"benchmark": 5}, "benchmark.annual_rate"),
        ({"benchmark": {"dates": days(2), "values": [0.1]}}, "benchmark.values"),
        ({"parents": ["nobody"]}, "parents"),
        ({"revision": 1}, "revision"),
        ({"rule": {"stages": [{"metric": "luck"}]}}, "rule.stages.0.metric"),
        ({"rule": {"stages": [{"filters": [{"param": "n"}]}]}}, "rule.stages.0.filters.0"),
    ],
)
def test_a_bad_protocol_names_its_field_and_writes_nothing(api, protocol, field):
    assert (api.open(**protocol, expect=422)["field"], api.size()) == (field, 0)


def test_windows_keep_their_order_and_embargo(api):
    stages = [
        {"window": {"start": a, "end": b}} for a, b in (("2020-01-01", "2020-06-30"), ("2020-07-06", "2020-12-31"))
    ]
    assert "embargo" in api.open(rule={"stages": stages, "embargo_days": 6}, expect=422)["detail"]
    api.open(rule={"stages": stages[::-1]}, expect=422)
    api.open(rule={"stages": stages, "embargo_days": 5})


@pytest.mark.parametrize(
    "joining",
    [
        lambda api: api.write("/datasets/e/links", {"to": "d"}),
        lambda api: api.write("/datasets", {"name": "e", "derived_from": "d"}),
        lambda api: (revise(api, "a"), revise(api, "a", "e")),
        lambda api: amend(api, parents=["other"]),
        lambda api: api.record_all(noise(1, seed=1), first=9),
        lambda api: api.record([trial(9, revision=revise(api, "b", "e"))]),
    ],
    ids=["link", "derived", "hash", "parent", "series", "revision"],
)
def test_what_joins_two_datasets_into_one_family(api, joining):
    api.open()
    api.open("other", "e", new_dataset=True)
    api.record_all(noise(3))
    api.record_all(noise(5, seed=1), "other")
    before = api.report()
    assert (before["trials"]["counted"], before["context"]["project_counted"]) == (3, 8)
    joining(api)
    after = api.report()
    assert (after["family"]["datasets"], after["trials"]["counted"] - after["trials"]["in_search"]) == (["d", "e"], 5)
    assert api.report(position=before["position"]) == before


def test_baselines_and_constant_series_link_nothing(api):
    for name in "de":
        api.open(name, name, new_dataset=True, space=grid(2))
        api.record([trial(9, noise(1, edge=9)[0], baseline=True), trial(0, [0.0] * 500)], name)
    api.record([trial(1, noise(1, seed=3)[0])], "d")
    report = api.report("d")
    assert (report["family"], report["winner"]["key"]) == ({"closed": True, "searches": ["d"], "datasets": ["d"]}, "t1")


@pytest.mark.parametrize(
    ("move", "code"),
    [
        (lambda api: api.record([trial(9, status="failed")]), "outside_space"),
        (lambda api: api.record([{**trial(1, score=1), "key": "again"}]), "repeated_candidate"),
        (lambda api: api.record([trial(3, status="failed", parents=["t0"])]), "derived_trials"),
        (lambda api: api.record([trial(3, status="failed", backfilled=True)]), "backfilled"),
        (lambda api: amend(api, space=grid(5)), "late_amendment"),
        (lambda api: api.record([{**trial(1, noise(3, 2000, edge=8)[1]), "key": "the same"}]), None),
        (lambda api: amend(api, periods_per_year=260), None),
        (lambda api: amend(api, unrecorded_trials=5), None),
        (lambda api: api.record([trial(3, status="failed"), trial(3, score=1, attempt=2)]), None),
        (lambda api: api.open("later") and api.record_all(noise(2, seed=1), "later"), None),
    ],
)
def test_what_opens_a_closed_family(api, move, code):
    api.open(space=grid(9))
    amend(api, space=grid(4))
    api.record_all(noise(3, 2000, edge=8))
    assert (api.report()["verdict"], api.report()["trials"]["counted"]) == ("significant", 4)
    move(api)
    report = api.report()
    assert report["verdict"] == ("needs_holdout" if code else "significant")
    assert code in {*codes(report), None}


def test_annualisation_is_not_harmless_when_it_scales_the_benchmark(api):
    api.open(space=grid(1), benchmark=0.05)
    api.record_all(noise(1, edge=8))
    amend(api, periods_per_year=10_000)
    assert {"late_amendment", "frequency_mismatch"} <= codes(api.report())


def test_a_bad_or_repeated_amendment_adds_nothing(api):
    api.open()
    assert amend(api, 422, alpha=2)["field"] == "changes.alpha"
    assert amend(api, 422, dataset="other")["field"] == "changes.dataset"
    assert [amend(api, alpha=0.01)["added"] for _ in range(2)] == [1, 0]


def test_a_new_revision_bars_no_candidate_and_the_report_says_which_ran_on_it(api):
    old = revise(api, "a")
    assert api.open()["protocol"]["revision"] == old
    api.record_all(noise(2, edge=8))
    new = revise(api, "b")
    assert (revise(api, "b"), api.open()["protocol"]["revision"]) == (new, old)
    assert "superseded_revision" in codes(api.report())
    api.record([trial(1, noise(1, seed=2)[0], attempt=2, revision=new)])
    report = api.report()
    assert (report["winner"]["key"], report["winner"]["revision"], report["trials"]["counted"]) == ("t0", old, 3)
    assert {"superseded_revision", "mixed_revisions"} <= codes(report)
    api.record([trial(0, noise(1, seed=3, edge=8)[0], attempt=2, revision=new)])
    assert not {"superseded_revision", "mixed_revisions"} & codes(api.report())


def test_a_selection_is_retried_by_its_key_or_expected_position(api):
    api.open()
    position = api.record_all(noise(3))["position"]
    keyed = [api.write("/searches/s/selections", headers={"Idempotency-Key": "k"})["id"] for _ in range(2)]
    assert keyed == [position + 1] * 2
    api.open("elsewhere", "e", new_dataset=True)
    assert api.select(expect_position=position)["id"] == position + 1
    api.write("/searches/elsewhere/selections", headers={"Idempotency-Key": "k"}, expect=409)
    seen = api.record_all(noise(1, seed=1), first=3)["position"]
    api.record_all(noise(1, seed=2), first=4)
    assert api.write("/searches/s/selections", {"expect_position": seen}, 409)["field"] == "expect_position"
    assert api.select(expect_position=seen + 1)["report"]["trials"]["counted"] == 5


def test_a_selection_says_what_has_happened_since(api):
    api.open()
    api.record_all(noise(3, edge=8))
    chosen = api.select()
    assert chosen["since"] == []
    api.open("later")
    api.record_all(noise(2, seed=1), "later")
    revise(api, "c")
    amend(api, alpha=0.1)
    api.write("/searches/s/retractions", {"key": "t0", "reason": "look-ahead"})
    assert "earlier_selections" in codes(api.select()["report"])
    now = api.read(f"/selections/{chosen['id']}")
    assert now["report"] == chosen["report"]
    assert codes(now["since"]) == {
        "family_grew",
        "later_trials",
        "superseded_revision",
        "later_amendment",
        "selected_trial_retracted",
        "later_selections",
    }


def test_a_person_may_name_the_winner_who_is_then_judged_against_the_family(api):
    api.open(space=grid(4))
    api.record([*(trial(n, row) for n, row in enumerate(noise(3, edge=8))), trial(3, status="failed")])
    manual = {"key": "t1", "reason": "lower turnover", "code_sha256": "c" * 64}
    report = api.select(manual=manual)["report"]
    assert (report["winner"]["key"], report["verdict"]) == ("t1", "not_significant")
    assert "manual_selection" in codes(report)
    for key in ("t3", "nobody"):
        assert api.write("/searches/s/selections", {"manual": {**manual, "key": key}}, 422)["trial"] == key
