"""The statistics of a report. Each names its method, or says why it is unavailable."""

from typing import Literal

from pydantic import Field

from trialbook.schema.replies import Reply, Unavailable

_NO_EDGE = "no trial's mean excess is in the tested direction"
_BLOCK_T = "block-sum standard error, re-estimated in each replicate"


class Statistic(Reply):
    available: Literal[True] = True
    method: str
    version: int = 1


class ProbabilisticSharpe(Statistic):
    method: str = "Bailey and Lopez de Prado (2012), against zero; not a posterior probability"
    probability: float
    sharpe: float
    observations: int
    skewness: float | None = Field(description="Null if a summary gave none: the normal distribution's is then used.")
    kurtosis: float | None


class DeflatedSharpe(Statistic):
    method: str = "Bailey and Lopez de Prado (2014); not a posterior probability"
    probability: float = Field(description="The resampled figure; in version 1, the lower of the two.")
    published: float | None = Field(description="Null if only one of several trials has a Sharpe ratio.")
    resampled: float
    published_benchmark: float | None
    resampled_benchmark: float
    trials: int


class NeweyWest(Statistic):
    method: str = "Newey and West (1987), Bartlett weights"
    t_statistic: float
    p_value: float
    bandwidth: int


class Adjustment(Statistic):
    null: str = _NO_EDGE
    studentization: str = "the larger of the Student and Newey-West p"
    controls: Literal["family-wise error rate", "false discovery rate"]
    adjusted_p: float | None = Field(description="The winner's.")
    rejected: int
    trials: int


class Resampled(Statistic):
    null: str = _NO_EDGE
    studentization: str = _BLOCK_T


class RomanoWolf(Resampled):
    method: str = "Romano and Wolf (2005) stepdown on a block bootstrap"
    controls: str = "family-wise error rate"
    adjusted_p: float | None = Field(description="The winner's.")
    statistic: float | None
    cutoff: float | None
    rejected: int
    resampled: int
    counted_outside: int
    replicates: int
    block_length: int
    seed: int


class GlobalTest(Resampled):
    p_value: float
    family_p: float | None = Field(default=None, description="If trials that could not win may stand for it too.")


class Geometry(Statistic):
    method: str = "non-overlapping blocks"
    observations: int | None
    active_blocks: int | None
    blocks: int
    block_length: int
    replicates: int
    resolution: float


class Logits(Reply):
    """A histogram: `counts[i]` splits lie between `edges[i]` and `edges[i + 1]`."""

    median: float
    edges: list[float]
    counts: list[int]


class Overfitting(Statistic):
    method: str = "combinatorially symmetric cross-validation; a diagnostic, not a test"
    probability: float = Field(description="Among the trials that the rule could choose.")
    family_probability: float | None = Field(default=None, description="Among all with the same benchmark.")
    logits: Logits
    degradation: float | None
    probability_of_loss: float
    trials: int
    blocks: int
    block_length: int
    block_days: float | None
    splits: int = Field(description="They overlap, and are not independent histories.")
    ties: str
    sensitivity: dict[str, float] = Field(description="The probability at other block counts.")


class EffectiveTrials(Statistic):
    method: str = "the count of independent trials with the resampled cutoff"
    trials: float
    participation_ratio: float = Field(description="A heuristic, never used in a decision.")


class Interval(Reply):
    estimate: float
    low: float
    high: float


class WinnersCurse(Statistic):
    """What to budget for the winner. Version 1 has no interval."""

    method: str = "empirical Bayes on the family; it corrects for selection, not for markets that change"
    unit: Literal["annual_sharpe", "ic"]
    estimate: float = Field(description="Net of selection, and updated by the winner's holdouts and forward returns.")
    low: float | None = Field(default=None, description="The lower end of its 90% interval.")
    high: float | None = None
    in_sample: Interval | None = Field(default=None, description="The same, before that update.")
    later_observations: int = Field(default=0, description="The out-of-sample observations in the update.")
    confidence: float = Field(description="Of lower_bound.")
    lower_bound: float | None = Field(description="Holds for all trials at once. An open family has none.")


class Haircut(Statistic):
    method: str = "Harvey and Liu (2015), from Holm's adjusted p"
    annual_sharpe: float
    fraction: float


class Duration(Statistic):
    observations: float
    years: float


class SpuriousIC(Statistic):
    method: str = "expected maximum of independent N(0, 1 / observations)"
    exact: float
    asymptotic: float
    gumbel: float | None
    at_winners_error: float | None = Field(description="The same maximum at the winner's standard error.")
    features: int
    observations: int


class GaussianReference(Statistic):
    method: str = "the maximum of independent standard normals"
    cutoff: float
    expected_maximum: float
    naive_error_rate: float = Field(description="The chance that some trial of pure noise passes alone.")


class WalkForward(Statistic):
    method: str = "each fold's pick on the dates up to the next, joined"
    folds: int
    observations: int
    mean: float
    annual_sharpe: float
    p_value: float
    chances: int = Field(default=1, description="Searches in the family, times one more than the candidates left out.")
    adjusted_p: float | None = Field(default=None, description="For those chances. It decides the verdict.")


class Setting(Reply):
    periods: int
    t_statistic: float
    p_value: float
    adjusted_p: float = Field(description="By Sidak for the effective trials, so only near the primary test's.")


class Sensitivity(Statistic):
    """The data choose `block_length` and `bandwidth`. The others are shown, and decide nothing."""

    method: str = "the winner's t at other block lengths, and Newey and West's at other bandwidths"
    block_length: int
    block_lengths: list[Setting]
    bandwidth: int
    bandwidths: list[Setting]
    lowest_p: float
    highest_p: float


class Calibration(Statistic):
    method: str = "this family's centred series, redrawn in blocks"
    test: str
    null_rate: float
    null_error: float | None = Field(default=None, description="Each error is a Monte Carlo standard error.")
    detection_rate: float
    detection_error: float | None = None
    location_rate: float
    location_error: float | None = None
    annual_sharpe: float | None = Field(default=None, description="The planted edge.")
    effect: float = Field(description="The same, in standard errors.")
    detectable_effect: float | None = Field(description="The smallest that is located 80% of the time.")
    detectable_annual_sharpe: float | None
    repetitions: int
    trials: int


class FactorModel(Statistic):
    method: str = "least squares; the intercept's t has Newey and West's error, and no allowance for selection"
    on: Literal["factors", "benchmark", "baselines"]
    observations: int
    alpha: float = Field(description="The intercept, for one period.")
    annual_alpha: float
    t_statistic: float | None = Field(description="Null, as is the appraisal ratio, if there is no residual.")
    betas: dict[str, float]
    appraisal_ratio: float | None = Field(description="Annual alpha over the residual's annual volatility.")


NOT_RECORDED = Unavailable(reason="The release that recorded this selection did not have it.")


class Statistics(Reply):
    """A statistic that is added here defaults to `NOT_RECORDED`, so that stored selections still read."""

    probabilistic_sharpe: ProbabilisticSharpe | Unavailable
    deflated_sharpe: DeflatedSharpe | Unavailable
    newey_west: NeweyWest | Unavailable
    bonferroni: Adjustment | Unavailable
    sidak: Adjustment | Unavailable
    holm: Adjustment | Unavailable
    benjamini_hochberg: Adjustment | Unavailable
    benjamini_yekutieli: Adjustment | Unavailable
    romano_wolf: RomanoWolf | Unavailable
    maximum: GlobalTest | Unavailable
    spa: GlobalTest | Unavailable
    procedure: GlobalTest | Unavailable
    geometry: Geometry | Unavailable
    pbo: Overfitting | Unavailable
    effective_trials: EffectiveTrials | Unavailable
    winners_curse: WinnersCurse | Unavailable
    haircut: Haircut | Unavailable
    minimum_track_record: Duration | Unavailable
    minimum_backtest_length: Duration | Unavailable
    spurious_ic: SpuriousIC | Unavailable
    gaussian_reference: GaussianReference | Unavailable
    sensitivity: Sensitivity | Unavailable = NOT_RECORDED
    walk_forward: WalkForward | Unavailable
    calibration: Calibration | Unavailable
    factor_model: FactorModel | Unavailable = NOT_RECORDED
