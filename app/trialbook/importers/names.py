"""The column names that people and trackers use, folded, with the most telling first."""

import re
from collections.abc import Collection, Iterable

from trialbook.errors import InvalidError


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


DATE = _words(
    "date dates datetime timestamp time datum fecha tradedate caldt eom yyyymm yyyymmdd yearmonth "
    "monthend dt ds month day period year"
)
TRIAL = _words(
    "runid runuuid trial trialid key number trialnumber name runname trialname strategy strategyname "
    "strategyid signalname signal factor predictor portfolio model variable series run id ticker symbol"
)
VALUE = _words("ret return returns dailyreturn monthlyreturn excessreturn netreturn r ic value price equity nav")
STATUS = _words("status state")
SHARPE = _words("annualsharpe annualizedsharpe annualisedsharpe annsharpe sharpe sharperatio sr")
T = _words("tstat tstats tstatistic tvalue tratio t")
IC = _words("ic meanic icmean rankic")
SCORE = _words("meantestscore score objective")
OBSERVATIONS = _words("observations nobs numobs obs nobservations ndate ndates nmonths ndays nperiods")
# In a tracker's export these are as likely to be parameters.
LENGTH = _words("n months days periods samplesize")
SKEWNESS = _words("skewness skew")
KURTOSIS = _words("kurtosis kurt excesskurtosis")
RISK_FREE = _words("rf riskfree riskfreerate tbill benchmark")
# Columns of exceptions' text and programs' output, in which libraries put passwords and API keys.
_FAILURES = _words(
    "error errors errormessage errormsg errortext lasterror err exception exceptions exceptionmessage traceback "
    "stacktrace stderr stdout message msg logs reason failure failreason failurereason systemattrsfailreason"
)
# Columns that are neither parameters nor the result that is judged.
INCIDENTAL = _FAILURES + _words(
    "created createdat updated starttime endtime duration runtime user notes tags sweep sourcetype "
    "sourcename experimentid artifacturi datetimestart datetimecomplete index hostname description "
    "note remark remarks comment comments definition "
    "rbar mean vol volatility std tabs pvalue totalreturn cagr maxdrawdown sortino calmar"
)
KNOWN = frozenset(DATE + TRIAL + VALUE + STATUS + SHARPE + T + IC + SCORE + OBSERVATIONS)

# What a backtest measures. `take_profit`, `max_trades` and `return_window` are parameters, and do not match.
_METRIC = re.compile(
    r"(total|net|gross|cum|cumulative|ann|annual|annuali[sz]ed|avg|average|mean|median|final|end|ending|num|number|of|n"
    r"|train|test|valid|val|oos|is|buyhold|benchmark|closed|long|short|winning|losing)*"
    r"(returns?|profits?|pnl|pl|equity|balance|trades|(best|worst|avg)trade|tradecount|(max|maximum)?(drawdown|dd)|mdd"
    r"|(win|hit)(rate|ratio|pct)|wins|losses|loss|expectancy|expectedpayoff|recoveryfactor|sqn|sharpe|sortino|calmar"
    r"|omega|cagr|turnover|exposuretime|(final|end|ending|portfolio)(value|cash|capital)|accuracy|auc|rmse|mse|mae)"
    r"(pct|percent|abs|usd|ratio|factor|final|peak|ann|total|duration)*"
)
_LOSSES = {"loss", "logloss", "objective", "cost", "error", "rmse", "mse", "mae", "mape", "drawdown"}
_GAINS = {"neg", "negative", "profit", "win", "gain"}
# Enough to recognise a name or a cell by.
_SHOWN_CHARACTERS = 80

PARAMETER_PREFIX = re.compile(r"(params?[._]|config[./])", re.IGNORECASE)
METRIC_PREFIX = re.compile(r"(metrics\.|mean_test_|values_)", re.IGNORECASE)
PERCENT_UNIT = re.compile(r"[(\[](in )?(%|percent|pct)[)\]]$|^(in )?(%|percent|pct)$", re.IGNORECASE)
_DECORATION = re.compile(r"^(metrics\.|user_attrs_|summary[./])|\(.*\)$|\[.*\]$|[\W_]")


def fold(name: str) -> str:
    """The name without case, punctuation, a unit in brackets or a tracker's prefix for metrics."""
    return _DECORATION.sub("", name.casefold())


def is_metric(name: str) -> bool:
    """Whether a column of numbers under this name is one of a trial's results, and not a parameter."""
    return bool(_METRIC.fullmatch(fold(name)))


def require_direction(score: str, direction: str | None) -> None:
    """A score with a name that people give to what they minimise must not be maximised by default."""
    words = {word.casefold() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", score)}
    if direction is None and words & _LOSSES and not words & _GAINS:
        raise InvalidError(
            f"{score!r} may be a score that was minimised. Give --direction less if lower is better, "
            "or --direction greater if higher is.",
            "direction",
        )


def is_tracker(names: Collection[str]) -> bool:
    """Whether these are the columns of an Optuna, MLflow, W&B or scikit-learn export."""
    folded = set(map(fold, names))
    marks = {"number", "runid", "runuuid", "runtime", "created", "starttime"}
    return (
        bool(folded & marks and folded & {*STATUS, "runtime"})
        or {"number", "value"} <= folded
        or any(name.casefold().startswith(("mean_test_", "metrics.")) for name in names)
    )


def clipped(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 3] + "..."


def listed(names: Iterable[object], most: int = 8) -> str:
    """The first few names, for a message."""
    shown = [clipped(str(name)) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest
