import pickle
from dataclasses import dataclass

import numpy as np
import pytest

from trialbook.stats import panel
from trialbook.stats.panel import ArrayPanel


@dataclass
class RemotePanel:
    """Pickles all that crosses to a worker, hands out read-only tiles, and counts the trials read."""

    values: np.ndarray
    read: int = 0

    @property
    def trials(self):
        return len(self.values)

    @property
    def periods(self):
        return self.values.shape[1]

    def map(self, task, jobs):
        for trials, arguments in jobs:
            self.read += len(trials)
            tile = self.values[trials]
            tile.flags.writeable = False
            sent, given = pickle.loads(pickle.dumps((task, arguments)))
            yield pickle.loads(pickle.dumps(sent(tile, *given)))

    def reduced(self, values, how):
        return ArrayPanel(values)

    def once(self, name, compute, first=None):
        return compute()


@pytest.fixture
def remote(monkeypatch):
    """Makes a panel that is read in tiles of seven trials, with no block sums kept between passes."""

    def make(returns):
        monkeypatch.setattr(panel, "TILE_TRIALS", 7)
        monkeypatch.setattr("trialbook.stats.bootstrap.survey.KEPT_CELLS", 0)
        return RemotePanel(np.ascontiguousarray(returns.T))

    return make


@pytest.fixture
def noise():
    return np.random.default_rng(1).normal(0, 0.01, (403, 30))


@pytest.fixture
def ragged(noise):
    returns = noise.copy()
    returns[:150, 3:12] = np.nan
    returns[300:, 10:15] = np.nan
    returns[np.random.default_rng(2).random(403) < 0.3, 20] = np.nan
    return returns


@pytest.fixture(params=["noise", "ragged"])
def family(request):
    return request.getfixturevalue(request.param)
