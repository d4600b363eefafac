import re

import pandas as pd

from tests.following import Desk, returns
from tests.ledgers import ROOT


def test_the_guides_examples_run(served, book, capsys):
    desk = Desk.at(served, book)
    market, size = (returns(1100, seed=seed, start="2016-01-04") for seed in (1, 2))
    frame = pd.DataFrame({"size": size})
    names = {"book": book, "selection": desk.select(), "market": market, "frame": frame}
    names["hedged"] = desk.select("hedged", benchmark=market[:"2019"], factors=frame[:"2019"])
    for selection in (names["selection"], names["hedged"]):
        book.follow(selection)
    names["returns"] = desk.reach(returns(30))
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "forward.md").read_text(), re.DOTALL):
        exec(code, names)
    assert "is running, after 30 observations" in capsys.readouterr().out
    assert [test.observations for test in book.forward_tests()] == [30, 30]
