"""Each statistic in one line, for terminals, notebooks and pages alike."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from trialbook.schema.replies import Unavailable
from trialbook.schema.statistics import Statistics, WinnersCurse

_LINES = {
    "probabilistic_sharpe": ("Probabilistic Sharpe", "{probability}"),
    "deflated_sharpe": ("Deflated Sharpe", "{probability} (published {published}, resampled {resampled})"),
    "newey_west": ("Newey-West", "t = {t_statistic}, p = {p_value}, bandwidth {bandwidth}"),
    "romano_wolf": ("Romano-Wolf", "p = {adjusted_p}; {rejected} pass of {resampled} resampled"),
    "procedure": ("Procedure test", "p = {p_value}"),
    "maximum": ("Single-step maximum", "p = {p_value}"),
    "spa": ("Hansen's SPA", "p = {p_value}"),
    "bonferroni": ("Bonferroni", "p = {adjusted_p}; {rejected} pass"),
    "sidak": ("Sidak", "p = {adjusted_p}; {rejected} pass"),
    "holm": ("Holm", "p = {adjusted_p}; {rejected} pass"),
    "benjamini_hochberg": ("Benjamini-Hochberg (FDR)", "p = {adjusted_p}; {rejected} pass"),
    "benjamini_yekutieli": ("Benjamini-Yekutieli (FDR)", "p = {adjusted_p}; {rejected} pass"),
    "pbo": ("Probability of overfitting", "{probability} over {splits} splits of {blocks} blocks"),
    "effective_trials": ("Effective trials", "{trials} (participation ratio {participation_ratio}, a heuristic)"),
    "winners_curse": ("Net of selection", "{estimate}"),
    "factor_model": ("Alpha and beta", "alpha {annual_alpha} a year, appraisal ratio {appraisal_ratio}; beta {betas}"),
    "haircut": ("Haircut Sharpe", "{annual_sharpe}"),
    "minimum_track_record": ("Minimum track record", "{years} years"),
    "minimum_backtest_length": ("Minimum backtest length", "{years} years"),
    "spurious_ic": ("IC expected by luck", "{exact} from {features} features"),
    "gaussian_reference": ("Gaussian reference", "cutoff {cutoff}, expected maximum {expected_maximum}"),
    "sensitivity": ("Other blocks and bandwidths", "p from about {lowest_p} to {highest_p}"),
    "walk_forward": ("Walk-forward", "annual Sharpe {annual_sharpe}, p = {p_value}, over {folds} folds"),
    "calibration": (
        "Calibration",
        "passes noise {null_rate} (± {null_error}), locates Sharpe {annual_sharpe} {location_rate} "
        "(± {location_error}); finds Sharpe {detectable_annual_sharpe} four times in five",
    ),
    "geometry": (
        "Sample",
        "{active_blocks} active blocks, each of {block_length} periods; {replicates} replicates, p >= {resolution}",
    ),
}


@dataclass(frozen=True)
class Headline:
    """`value` is the reason if the statistic is unavailable."""

    name: str
    label: str
    available: bool
    value: str


def number(value: float | None) -> str:
    if value is None:
        return "none"
    return f"{value:,.0f}" if isinstance(value, int) or 1e3 <= abs(value) < 1e15 else f"{value:.3g}"


def _figure(value: float | dict[str, float] | None) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{number(figure)} on {name}" for name, figure in value.items())
    return number(value)


def _net_of_selection(net: WinnersCurse) -> str:
    interval = "" if net.low is None else f" (90%: {number(net.low)} to {number(net.high)})"
    later = f", with {net.later_observations:,} later observations" if net.later_observations else ""
    bound = "" if net.lower_bound is None else f"; {100 * net.confidence:g}% bound {number(net.lower_bound)}"
    return f"{interval}{later}, if markets do not change{bound}"


def headlines(statistics: Statistics) -> Iterator[Headline]:
    for name, (label, form) in _LINES.items():
        statistic = getattr(statistics, name)
        if isinstance(statistic, Unavailable):
            yield Headline(name, label, False, statistic.reason)
        else:
            figures = {field: _figure(getattr(statistic, field)) for field in re.findall(r"{(\w+)}", form)}
            more = _net_of_selection(statistic) if isinstance(statistic, WinnersCurse) else ""
            yield Headline(name, label, True, form.format(**figures) + more)
