"""A team's forward tests under the error budget: python -m benchmarks.programme --help

Forty tests, one opened each quarter, run for fifteen years. Their returns correlate at 0.3, and three in ten are real,
with annual Sharpe ratios uniform on 1 to 2.5. Every test is judged every day.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from trialbook import stats
from trialbook.record.series import Floats
from trialbook.stats.claims.budget import adjust_claims

TESTS, YEARS, DAYS, QUARTER, DEVELOPMENT = 40, 15, 252, 63, 5 * 252
CORRELATION, REAL, ALPHA = 0.3, 0.3, 0.05
ADJUSTMENTS: dict[str, Callable[[Floats], Floats]] = {
    "none": lambda p: p,
    "Benjamini-Yekutieli": stats.benjamini_yekutieli,
    "the budget": adjust_claims,
}


@dataclass(frozen=True)
class Programme:
    """`p_values` is days x tests. A test has a p of 1 until it opens."""

    real: np.ndarray
    p_values: Floats

    @classmethod
    def draw(cls, seed: int) -> "Programme":
        random = np.random.default_rng(seed)
        sharpes = np.where(random.random(TESTS) < REAL, random.uniform(1, 2.5, TESTS), 0)
        shocks = random.standard_normal((DEVELOPMENT + YEARS * DAYS, TESTS + 1))
        returns = 0.01 * (
            CORRELATION**0.5 * shocks[:, :1] + (1 - CORRELATION) ** 0.5 * shocks[:, 1:] + sharpes / DAYS**0.5
        )
        p_values = np.ones((YEARS * DAYS, TESTS))
        for test, opened in enumerate(range(0, TESTS * QUARTER, QUARTER)):
            development, later = np.split(returns[opened:, test], [DEVELOPMENT])
            p_values[opened:, test] = stats.forward_test(later, development, DAYS).p_values
        return cls(sharpes > 0, p_values)

    def years_to_confirm(self, adjust: Callable[[Floats], Floats]) -> Floats:
        """Infinite for a test that is never confirmed. An adjusted p can only fall on a day when some p does."""
        years = np.full(TESTS, np.inf)
        changed = (np.diff(self.p_values, axis=0, prepend=1) < 0).any(axis=1)
        for day in np.flatnonzero(changed):
            passed = np.flatnonzero(adjust(self.p_values[day, : day // QUARTER + 1]) <= ALPHA)
            years[passed] = np.minimum(years[passed], (day + 1 - passed * QUARTER) / DAYS)
        return years


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repetitions", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    real, years = [], {name: [] for name in ADJUSTMENTS}  # type: ignore[var-annotated]
    for seed in range(options.repetitions):
        programme = Programme.draw((options.seed << 32) + seed)
        real.append(programme.real)
        for name, adjust in ADJUSTMENTS.items():
            years[name].append(programme.years_to_confirm(adjust))
    print(f"| {options.repetitions:,} programmes | False discovery rate | With any false | Median years | Found |")
    print("|---|---:|---:|---:|---:|")
    for name, found in years.items():
        print(f"| {name} | {_row(np.array(real), np.array(found))} |")


def _row(real: np.ndarray, years: Floats) -> str:
    confirmed = np.isfinite(years)
    false = (confirmed & ~real).sum(axis=1)
    rate = np.mean(false / np.maximum(confirmed.sum(axis=1), 1))
    return f"{rate:.1%} | {np.mean(false > 0):.1%} | {np.median(years[real]):.2f} | {confirmed[real].mean():.0%}"


if __name__ == "__main__":
    main()
