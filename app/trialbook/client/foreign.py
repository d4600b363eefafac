"""What to do with another library's result object, when it is passed in place of a series."""

from typing import Any

_FIT = "Fit the search with trialbook.integrations.sklearn.fit(searcher, search, X, y), which records every candidate."
_ADVICE = {
    "backtesting": (
        "backtesting.py",
        "Use trialbook.integrations.backtesting.optimize(backtest, search, ...), which records every run, "
        "or its run(backtest, search, ...) for one.",
    ),
    "skfolio": ("skfolio", f"{_FIT} For one portfolio, pass its returns_df."),
    "sklearn": ("scikit-learn", _FIT),
    "vectorbt": ("vectorbt", "Record its returns: search.record_many(portfolio.returns())."),
    "backtrader": (
        "backtrader",
        "Add bt.analyzers.TimeReturn and record pd.Series(analyzer.get_analysis()), as in docs/integrations.md.",
    ),
    "optuna": ("Optuna", "Call trialbook.integrations.optuna.track(study, ...), which records every trial."),
}


def advice(data: Any) -> str | None:
    """None unless the object, or the first one in its lists, is of a library that has an adapter or a recipe."""
    while type(data) in (list, tuple) and data:
        data = data[0]
    libraries = [kind.__module__.partition(".")[0] for kind in type(data).__mro__]
    if isinstance(data, dict) and "mean_fit_time" in data:
        libraries.append("sklearn")
    for library in libraries:
        if library in _ADVICE:
            name, remedy = _ADVICE[library]
            return f"This is an object of {name}, and not a series of returns. {remedy}"
    return None
