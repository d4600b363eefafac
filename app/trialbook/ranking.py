"""The words of a selection rule, which the record stores and the statistics apply."""

from typing import Literal, TypeAlias

Metric: TypeAlias = Literal[
    "sharpe", "mean", "newey_west_t", "sortino", "max_drawdown", "calmar", "hit_rate", "observations", "score"
]
Ties: TypeAlias = Literal["earliest", "latest", "all"]
