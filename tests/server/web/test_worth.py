import pytest

from tests.ledgers import grid, noise
from trialbook.server.web.charts import equity


@pytest.mark.parametrize("space", [grid(10), None])
def test_only_a_closed_family_shows_a_bound(api, pages, book, space):
    api.open(space=space, replicates=999)
    api.record_all(noise(10, edge=5))
    net, page = api.report()["statistics"]["winners_curse"], pages.read("/searches/s").text
    assert f"90%: {net['low']:.3g} to {net['high']:.3g}" in page
    assert "not for markets that change" in page
    for text in (page, str(book.search("s").report())):
        assert ("too kind" in text, "bound" in text.replace("boundar", "")) == (space is None, space is not None)


def test_a_combined_winner_is_shown_as_such(api, pages):
    values = noise(10) + 0.002
    api.open(space=grid(10), replicates=999, rule={"stages": [{"keep": 3}], "combine": "equal"})
    api.record_all(values)
    selection = api.select()
    for path in ("/searches/s", f"/selections/{selection['id']}"):
        page = pages.read(path).text
        assert "The winner is the mean of 3 trials" in page
        assert f"Annual Sharpe {selection['report']['winner']['annual_sharpe']:.3g}" in page
        assert "cannot be resampled" not in page


def test_a_combined_winners_curve_is_its_members_mean(api, monkeypatch, pages):
    values, drawn = noise(4) + 0.002, []
    monkeypatch.setattr(equity, "_sealed_results", lambda *arguments: drawn.append(arguments[-1]) or 0)
    api.open(space=grid(4), replicates=999, rule={"stages": [{"keep": None}], "combine": "equal"})
    api.record_all(values)
    pages.read("/searches/s")
    assert drawn == [pytest.approx(values.mean(axis=0).sum())]
