"""A row for each trial: a tracker's export, or a table of summaries or scores."""

from collections import Counter

from trialbook.errors import InvalidError
from trialbook.importers import names
from trialbook.importers.frame import Column, Frame
from trialbook.importers.options import Options
from trialbook.importers.params import params_key, read_params, read_status
from trialbook.importers.shapes.results import read_results
from trialbook.importers.table import Params, Summary, Table, Trial
from trialbook.importers.values.numbers import is_words
from trialbook.record import limits


def read_rows(frame: Frame, options: Options) -> Table:
    if options.benchmark or options.prices:
        raise InvalidError("--benchmark and --prices need dated values, but each row of this table is a trial.")
    tracker = names.is_tracker([column.name for column in frame.columns])
    chosen = frame.take_all(options.param_column, "param_column")
    identity = frame.take_all(options.trial_column, "trial_column")
    status = frame.take(options.status_column, "status_column", names.STATUS)
    results, decimal = read_results(frame, options, tracker)
    identity = identity or _identity(frame, tracker)
    columns = frame.remove(chosen or _param_columns(frame))
    frame.note("Read as parameters", [column.name for column in columns])
    frame.skip(frame.columns, "not used")
    cells = [(column.name, column.text.to_list()) for column in columns]
    params = [read_params(((name, text[row]) for name, text in cells), decimal) for row in range(len(results))]
    trials = []
    for row, (key, result) in enumerate(zip(_keys(frame, identity, params), results, strict=True)):
        state = read_status(frame, status, row) or ("failed" if result is None else "completed")
        summary, score = (result, None) if isinstance(result, Summary) else (None, result)
        trials.append(Trial(key, params[row], state, summary=summary, score=score))
    return Table("rows", tuple(trials))


def _identity(frame: Frame, tracker: bool) -> list[Column]:
    """A column of names: one with a usual heading or, in a plain table, the first that is text."""
    usual = [column for word in ("runid", "id", *names.TRIAL) for column in frame.columns if column.folded == word]
    others = [] if tracker else [column for column in frame.columns[:1] if is_words(column)]
    distinct = [column for column in usual + others if column.cells.drop_nulls().n_unique() == len(column.cells)]
    distinct = [column for column in distinct if not (column.text.str.len_chars() > limits.KEY_LENGTH).any()]
    # A repeated `model` or `signal` is a parameter, but trackers do let runs share a name.
    return frame.remove(distinct[:1] or [column for column in usual if column.folded == "name"][:1])


def _param_columns(frame: Frame) -> list[Column]:
    prefixed = [column for column in frame.columns if names.PARAMETER_PREFIX.match(column.name)]
    other = {*names.INCIDENTAL, *names.DATE[:4], *names.SHARPE, *names.T, *names.IC, *names.SCORE}
    plain = [
        column for column in frame.columns if column.folded not in other and not names.METRIC_PREFIX.match(column.name)
    ]
    if prefixed:
        return prefixed
    metrics = [column for column in plain if names.is_metric(column.name) and not is_words(column)]
    frame.skip(metrics, "results, unless given to --param-column")
    return [
        column for column in plain if column.named and not column.name.startswith("tags.") and column not in metrics
    ]


def _keys(frame: Frame, identity: list[Column], params: list[Params]) -> list[str]:
    """A trial's name or else its parameters. Repeats are numbered, since each of them counts."""
    keys: dict[str, None] = {}
    seen: Counter[str] = Counter()
    repeats = []
    # Prose and pasted settings stay parameters, but make no name.
    prose = {name for values in params for name, value in values.items() if len(str(value)) > limits.NAME_LENGTH}
    for row, values in enumerate(params):
        short = {name: value for name, value in values.items() if name not in prose}
        name = "/".join(column.cell(row) or "" for column in identity) or params_key(short) or f"trial {row + 1}"
        key = name
        while key in keys:
            seen[name] += 1
            key = f"{name} #{seen[name] + 1}"
        keys[key] = None
        repeats += [key] * (key != name)
    frame.note("Numbered trials that share a name", repeats)
    return list(keys)
