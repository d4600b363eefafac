"""Screen 1,000 features on 40% of 2,500 days, pick one of ten on the next 30%, and test it once on the rest.

It runs twice, on pure noise and with one real feature, and then audits both selections from a bundle.
Start a ledger with `make run`, then: .venv/bin/python examples/feature_search.py
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import trialbook

FEATURES = 1_000
DAYS = pd.bdate_range("2012-01-02", periods=2_500)
EMBARGO = pd.Timedelta(days=7)
SCREEN = DAYS[:1_000]
PICK = DAYS[(SCREEN[-1] + EMBARGO < DAYS) & (DAYS[1_750] - EMBARGO > DAYS)]
SEALED = DAYS[1_750:]
RULE = {
    "embargo_days": EMBARGO.days,
    "stages": [
        {"window": {"start": SCREEN[0], "end": SCREEN[-1]}, "metric": "mean", "keep": 10},
        {"window": {"start": PICK[0], "end": PICK[-1]}, "metric": "mean", "keep": 1},
    ],
}


def simulate(planted_ic: float, seed: int) -> pd.DataFrame:
    """Each day's standardised feature times the next standardised return. A column's mean is its IC."""
    random = np.random.default_rng(seed)
    features, surprise = random.standard_normal((len(DAYS), FEATURES)), random.standard_normal(len(DAYS))
    returns = planted_ic * features[:, 0] + (1 - planted_ic**2) ** 0.5 * surprise
    return pd.DataFrame(features * returns[:, None], DAYS, pd.RangeIndex(FEATURES, name="feature"))


def run(book: trialbook.Book, name: str, ics: pd.DataFrame) -> None:
    book.seal(name, dataset=name, new_dataset=True, start=SEALED[0], end=SEALED[-1], embargo_days=EMBARGO.days)
    space = {"grid": {"feature": range(FEATURES)}}
    search = book.search(name, dataset=name, data=ics, measure="ic", periods_per_year=252, space=space, rule=RULE)
    development = search.development(ics)

    search.record_many(development.loc[SCREEN])
    screen = search.report().stages[0]
    survivors = [int(pick.key.removeprefix("feature=")) for pick in screen.survivors]
    search.record_many(development.loc[PICK, survivors])

    earlier = search.details().selections
    selection = book.selection(earlier[0]) if earlier else search.select()
    winner = selection.report.winner
    look = book.look(name, selection)
    result = look.record(ics.loc[SEALED, winner.params["feature"]])
    tested = result.test.trials[0]

    luck = trialbook.stats.spurious_ic(FEATURES, len(SCREEN)).exact
    print(f"{name}: {result.verdict}")
    print(f"  screen:  best IC {screen.values[0]:.3f} on {len(SCREEN):,} days, where luck alone gives {luck:.3f}")
    print(f"  pick:    {winner.key} with IC {winner.ic:.3f}, adjusted p {winner.adjusted_p:.4f}")
    print(f"  holdout: IC {tested.ic:.3f}, p {tested.p_value:.4f}")


def main() -> None:
    with trialbook.connect() as book, tempfile.TemporaryDirectory() as folder:
        for seed, (name, planted_ic) in enumerate([("noise-features", 0.0), ("planted-feature", 0.15)]):
            run(book, name, simulate(planted_ic, seed))
            bundle = trialbook.verify(book.export(Path(folder) / name, search=name), book.verifier_key())
            for replayed in trialbook.replay(bundle):
                print(f"  replay:  the {replayed.kind} {'agrees' if replayed.agrees else 'DOES NOT AGREE'}")


if __name__ == "__main__":
    main()
