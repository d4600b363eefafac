import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.memory import Memory, dates
from trialbook.analysis.report.stages import shown_stages

DAYS, TRIALS = dates(0, 90), 8
METRICS = {
    "mean": np.mean,
    "sharpe": lambda row: row.mean() / row.std(ddof=1) * 365**0.5,
    "hit_rate": lambda row: np.mean(row > 0),
}
filters = st.one_of(
    st.fixed_dictionaries({"param": st.just("n"), "min": st.integers(0, 3)}),
    st.fixed_dictionaries({"metric": st.just("hit_rate"), "min": st.sampled_from([0.4, 0.5])}),
)
stages = st.fixed_dictionaries(
    {
        "metric": st.sampled_from(list(METRICS)),
        "filters": st.lists(filters, max_size=2),
        "keep": st.none() | st.integers(1, 5),
        "ties": st.sampled_from(["earliest", "latest", "all"]),
    }
)


def by_hand(stage, rows, entrants):
    def passes(n, item):
        return (n if "param" in item else METRICS[item["metric"]](rows[n])) >= item["min"]

    merit = {n: METRICS[stage["metric"]](rows[n]) for n in entrants if all(passes(n, it) for it in stage["filters"])}
    ranked = sorted(merit, key=lambda n: (-merit[n], -n if stage["ties"] == "latest" else n))
    kept = ranked[: stage["keep"]]
    return [n for n in ranked if n in kept or (stage["ties"] == "all" and merit[n] == merit[kept[-1]])]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(stages, min_size=1, max_size=3),
    st.lists(st.integers(0, 5), min_size=TRIALS, max_size=TRIALS),
    st.integers(0, 99),
)
def test_any_rule_keeps_what_a_plain_sort_keeps(rule, copies, seed):
    values, entrants = np.random.default_rng(seed).normal(0, 0.01, (6, len(DAYS)))[copies], range(TRIALS)
    windows = [{"start": DAYS[30 * number], "end": DAYS[30 * number + 29]} for number in range(len(rule))]
    ledger = Memory(0, rule={"stages": [{**stage, "window": it} for stage, it in zip(rule, windows, strict=True)]})
    ledger.record(values.T, [{"n": n} for n in entrants])
    for number, (stage, found) in enumerate(zip(rule, shown_stages(ledger.judge().inference.funnel), strict=True)):
        before, entrants = len(entrants), by_hand(stage, values[:, 30 * number : 30 * number + 30], entrants)
        assert [int(pick.key) for pick in found.survivors] == entrants
        assert sum(fallen.count for fallen in found.fell) == before - len(entrants)
