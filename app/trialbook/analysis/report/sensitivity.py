"""How the winner's statistic depends on the block length and the bandwidth, neither of which a protocol can choose."""

from trialbook import stats
from trialbook.analysis.availability import need
from trialbook.analysis.report.diagnostics import Workings
from trialbook.errors import UnavailableError
from trialbook.schema.statistics import Sensitivity, Setting
from trialbook.stats.bootstrap import sensitivity as settings


def sensitivity(workings: Workings) -> Sensitivity:
    inference = workings.inference
    inference.of_winner("sharpe")
    (group, moments), joint, row = need(inference.sample), need(inference.joint), inference.row
    if row is None or not joint.resampled[row] or joint.effective_trials is None:
        raise UnavailableError("The winner is not in the resample.")
    series, bandwidth, trials = group.panel.values(row), int(moments.bandwidth[row]), max(1, joint.effective_trials)

    def shown(setting: settings.Setting) -> Setting:
        adjusted = float(stats.sidak(setting.p_value, trials)[0])
        return Setting(periods=setting.periods, t_statistic=setting.t, p_value=setting.p_value, adjusted_p=adjusted)

    lengths = list(map(shown, settings.by_block_length(series, joint.geometry.blocks, inference.two_sided)))
    bandwidths = list(map(shown, settings.by_bandwidth(series, bandwidth, inference.two_sided)))
    adjusted = [setting.adjusted_p for setting in lengths + bandwidths]
    return Sensitivity(
        block_length=joint.geometry.block_length,
        block_lengths=lengths,
        bandwidth=bandwidth,
        bandwidths=bandwidths,
        lowest_p=min(adjusted),
        highest_p=max(adjusted),
    )
