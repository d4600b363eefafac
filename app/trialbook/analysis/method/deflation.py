"""The winner's Sharpe ratio against the best that luck would give."""

import numpy as np

from trialbook import stats
from trialbook.analysis.availability import need, or_unavailable
from trialbook.analysis.method.inference import Inference
from trialbook.errors import UnavailableError
from trialbook.record.series import Floats
from trialbook.schema.replies import Unavailable
from trialbook.schema.statistics import DeflatedSharpe


def probabilistic_sharpe(inference: Inference, benchmark: float) -> float:
    sharpe, count, skewness, kurtosis = map(inference.of_winner, ("sharpe", "observations", "skewness", "kurtosis"))
    sign = inference.sign
    probability = stats.probabilistic_sharpe(sign * sharpe, count, sign * skewness, kurtosis, benchmark)
    if np.isnan(probability):
        raise UnavailableError("The winner's skewness and kurtosis give its Sharpe ratio no positive variance.")
    return float(probability)


def lower_of_both(inference: Inference) -> DeflatedSharpe:
    """The lower of the resampled figure and the published one, with the spread of every attempt."""
    both = _both(inference, _comparable_sharpes(inference))
    return (
        both if both.published is None else both.model_copy(update={"probability": min(both.published, both.resampled)})
    )


def resampled(inference: Inference) -> DeflatedSharpe:
    """The resampled figure, which neither padding nor an outlier moves, with the published one beside it."""
    set_aside = [attempt.retracted or attempt.superseded for attempt in inference.family.attempts]
    sharpes = np.where(set_aside, np.nan, _comparable_sharpes(inference))
    return _both(inference, sharpes).model_copy(update={"version": 2})


def _both(inference: Inference, sharpes: Floats) -> DeflatedSharpe:
    inference.require_one_trial()
    luck = _expected_best(inference)
    benchmark = or_unavailable(lambda: stats.deflation_benchmark(sharpes, inference.count))
    stated = None if isinstance(benchmark, Unavailable) else benchmark
    probability = probabilistic_sharpe(inference, luck)
    return DeflatedSharpe(
        probability=probability,
        published=None if stated is None else probabilistic_sharpe(inference, stated),
        resampled=probability,
        published_benchmark=stated,
        resampled_benchmark=luck,
        trials=inference.count,
    )


def _expected_best(inference: Inference) -> float:
    """The Sharpe ratio of the best of noise: from the resample, or else for independent normal trials."""
    error, joint = inference.of_winner("observations") ** -0.5, inference.joint
    if not isinstance(joint, Unavailable) and joint.expected_sharpe is not None:
        return joint.expected_sharpe
    return float(stats.expected_maximum(inference.count, inference.two_sided) * error)


def _comparable_sharpes(inference: Inference) -> Floats:
    """Per period of the winner's frequency."""
    sharpes: Floats = inference.evidence.annual_sharpe / inference.protocol.periods_per_year**0.5
    if inference.row is not None:
        sample = need(inference.sample)
        sharpes[sample.group.members] = sample.moments.sharpe
    return sharpes
