"""Sealing, looking and posting results, as the tests of holdouts and claims do it."""

import numpy as np

from tests.ledgers import days, noise, trial

DATES = days(2000)
DEVELOPMENT, SEALED = DATES[:500], DATES[500:800]


def with_sharpe(annual, periods, seed=0):
    """Daily returns whose measured annual Sharpe ratio is exactly this."""
    values = np.random.default_rng(seed).standard_normal(periods)
    return 0.01 * ((values - values.mean()) / values.std(ddof=1) + annual / 252**0.5)


def seal(api, name="h", dataset="d", start=SEALED[0], end=SEALED[-1], **terms):
    return api.write("/holdouts", {"name": name, "dataset": dataset, "start": start, "end": end, **terms})


def look(api, selection, holdout="h", **more):
    return api.write(f"/holdouts/{holdout}/exposures", {"selection": selection["id"], **more})


def post(api, exposure, values, dates=SEALED, expect=(200, 201), **more):
    body = {"dates": dates, "trials": [{"key": "t0", "values": values.tolist()}], **more}
    return api.write(f"/exposures/{exposure['id']}/results", body, expect)


def conclude(api, exposure, edge=6.0, dates=SEALED, expect=(200, 201), **more):
    return post(api, exposure, noise(1, len(dates), 9, edge)[0], dates, expect, **more)


def chosen(api, search="s", dataset="d", sharpe=2.5, seed=0, **protocol):
    """The selection of a search whose one trial has this Sharpe ratio in development."""
    api.open(search, dataset, new_dataset=True, replicates=999, **protocol)
    api.record([trial(0, with_sharpe(sharpe, len(DEVELOPMENT), seed))], search)
    return api.select(search)


def claimed(api, name, sharpe, seed, **terms):
    """The reply to a look that finds this Sharpe ratio, in a search, dataset and holdout of their own."""
    selection = chosen(api, name, name, seed=seed)
    seal(api, name, name, **terms)
    return post(api, look(api, selection, name), with_sharpe(sharpe, len(SEALED), seed + 1000))
