"""Counting the ways to choose from a family."""

import numpy as np


def log_choices(trials: float, chosen: int) -> float:
    """The log of the binomial coefficient. A sum keeps its digits for a space of any size, where log-gamma does not."""
    taken = np.arange(chosen, dtype=np.float64)
    return float(np.log((trials - taken) / (taken + 1)).sum())
