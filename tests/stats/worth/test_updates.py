import numpy as np
import pytest
from scipy import integrate, stats

from trialbook.stats.worth.net import NetSharpe
from trialbook.stats.worth.updates import Observed, updated

BEFORE = NetSharpe(1.0, 0.4, 1.6)


def test_it_equals_bayes_rule_by_quadrature():
    prior = stats.t(2, 1.0, 0.6 / stats.t.ppf(0.95, 2))

    def mass(upto, power=0):
        return integrate.quad(lambda x: x**power * prior.pdf(x) * stats.norm.pdf(0.2, x, 0.5), -6, upto)[0]

    after = updated(BEFORE, [Observed(0.2, 0.5)])
    assert after.estimate == pytest.approx(mass(6, 1) / mass(6), abs=1e-3)
    assert (mass(after.low) / mass(6), mass(after.high) / mass(6)) == pytest.approx((0.05, 0.95), abs=1e-3)


@pytest.mark.parametrize("before", [BEFORE, NetSharpe(0.15, -0.08, 0.7), NetSharpe(0.1, 0.0, 0.1)])
def test_a_few_days_change_little_and_a_long_record_prevails(before):
    assert updated(before, []) == before
    assert updated(before, [Observed(8.0, 8.0)]).estimate == pytest.approx(before.estimate, abs=0.1)
    assert updated(before, [Observed(2.5, 0.25)]).estimate == pytest.approx(2.4, abs=0.15)


def test_two_halves_equal_the_whole():
    halves = [Observed(0.0, 2**0.5), Observed(1.0, 2**0.5)]
    assert vars(updated(BEFORE, halves)) == pytest.approx(vars(updated(BEFORE, [Observed(0.5, 1.0)])))


def test_better_evidence_gives_a_higher_figure():
    assert (np.diff([updated(BEFORE, [Observed(value, 0.7)]).estimate for value in range(-5, 6)]) > 0).all()
