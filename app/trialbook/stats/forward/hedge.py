"""Returns net of their exposure to factors, hedged each period with betas from the past alone."""

from dataclasses import dataclass

import numpy as np

from trialbook.stats.forward.record import running
from trialbook.stats.forward.sequential import MEMORY
from trialbook.stats.panel import Floats

# A factor that is a mix of the others, to this precision, gets no beta of its own.
_COLLINEAR = 1e-10


@dataclass(frozen=True)
class Hedge:
    """Sums of products of the columns: a one, the return, then each factor.

    The betas follow the forward returns, so that a pick cannot pass by taking on an exposure after it was frozen.
    """

    products: Floats

    @classmethod
    def start(cls, returns: Floats, factors: Floats) -> "Hedge":
        """`factors` is periods x factors, beside the development series."""
        columns = np.column_stack([np.ones(len(returns)), returns, factors])
        return cls(columns.T @ columns * min(1, MEMORY / max(len(returns), 1)))

    @property
    def betas(self) -> Floats:
        return np.asarray(_betas(self.products[None])[0])

    def advanced(self, returns: Floats, factors: Floats) -> tuple["Hedge", Floats]:
        if not factors.shape[1]:
            return self, returns
        columns = np.column_stack([np.ones(len(returns)), returns, factors])
        products = running(self.products, columns[:, :, None] * columns[:, None, :])
        return Hedge(products[-1].copy()), returns - (_betas(products[:-1]) * factors).sum(axis=1)


def _betas(products: Floats) -> Floats:
    count, sums = np.maximum(products[:, :1, :1], 1), products[:, 1:, :1]
    centred = products[:, 1:, 1:] - sums * sums.transpose(0, 2, 1) / count
    inverse = np.linalg.pinv(centred[:, 1:, 1:], rcond=_COLLINEAR, hermitian=True)
    return np.asarray((inverse * centred[:, None, 0, 1:]).sum(axis=2))
