"""Statistics of a search: arrays in, frozen results out. Needs only NumPy and SciPy."""

from trialbook.installs import needed

with needed():
    import scipy  # noqa: F401

from trialbook.ranking import Metric, Ties
from trialbook.stats.bootstrap.calibration import Calibration, Decision, calibrate
from trialbook.stats.bootstrap.doubts import Doubt
from trialbook.stats.bootstrap.holdout import HoldoutTest, holdout_test
from trialbook.stats.bootstrap.joint import JointTest, joint_test
from trialbook.stats.bootstrap.participation import participation_ratio
from trialbook.stats.bootstrap.resample import Geometry, RomanoWolf, romano_wolf
from trialbook.stats.forward.path import ForwardPath
from trialbook.stats.forward.sequential import ForwardState, forward_test
from trialbook.stats.gaussian import (
    ReferenceCell,
    SpuriousIC,
    expected_maximum,
    gaussian_cutoff,
    maximum_cdf,
    reference_table,
    spurious_ic,
)
from trialbook.stats.moments import Moments, describe
from trialbook.stats.multiplicity import benjamini_hochberg, benjamini_yekutieli, bonferroni, holm, sidak, student_p
from trialbook.stats.overfitting.cscv import Overfitting, cscv, pbo
from trialbook.stats.panel import ArrayPanel, Panel, Window, as_panel
from trialbook.stats.selection.metrics import measure
from trialbook.stats.selection.procedure import ProcedureTest, procedure_test
from trialbook.stats.selection.rules import AdjustedFilter, Bound, Outcome, Step, apply_step
from trialbook.stats.sharpe import (
    Haircut,
    deflated_sharpe,
    deflation_benchmark,
    haircut,
    minimum_backtest_length,
    minimum_track_record,
    probabilistic_sharpe,
)
from trialbook.stats.worth.net import NetSharpe, net_sharpe

__all__ = [
    "AdjustedFilter",
    "ArrayPanel",
    "Bound",
    "Calibration",
    "Decision",
    "Doubt",
    "ForwardPath",
    "ForwardState",
    "Geometry",
    "Haircut",
    "HoldoutTest",
    "JointTest",
    "Metric",
    "Moments",
    "NetSharpe",
    "Outcome",
    "Overfitting",
    "Panel",
    "ProcedureTest",
    "ReferenceCell",
    "RomanoWolf",
    "SpuriousIC",
    "Step",
    "Ties",
    "Window",
    "apply_step",
    "as_panel",
    "benjamini_hochberg",
    "benjamini_yekutieli",
    "bonferroni",
    "calibrate",
    "cscv",
    "deflated_sharpe",
    "deflation_benchmark",
    "describe",
    "expected_maximum",
    "forward_test",
    "gaussian_cutoff",
    "haircut",
    "holdout_test",
    "holm",
    "joint_test",
    "maximum_cdf",
    "measure",
    "minimum_backtest_length",
    "minimum_track_record",
    "net_sharpe",
    "participation_ratio",
    "pbo",
    "probabilistic_sharpe",
    "procedure_test",
    "reference_table",
    "romano_wolf",
    "sidak",
    "spurious_ic",
    "student_p",
]
