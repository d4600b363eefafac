import pytest

from trialbook.errors import InvalidError
from trialbook.importers import Summary

EXPORTS = {
    "optuna": (
        "number,value,datetime_start,params_n,state\n0,1.5,2024-01-01 10:00:00,5,COMPLETE\n"
        "1,,2024-01-01 10:01:00,6,FAIL\n2,0.2,2024-01-01 10:02:00,7,PRUNED\n3,,,,WAITING\n",
        [
            ("0", {"n": 5}, "completed", 1.5),
            ("1", {"n": 6}, "failed", None),
            ("2", {"n": 7}, "pruned", 0.2),
            ("3", {}, "started", None),
        ],
    ),
    "mlflow": (
        "run_id,status,start_time,metrics.gain,params.kind,tags.mlflow.user\n"
        "ab,FINISHED,2024-01-01,0.5,fast,x\ncd,KILLED,2024-01-02,,slow,x\n",
        [("ab", {"kind": "fast"}, "completed", 0.5), ("cd", {"kind": "slow"}, "failed", None)],
    ),
    "wandb": (
        "Name,State,Created,Runtime,n,sharpe\nsun,finished,2024-01-01,3,10,1.1\nsun,crashed,2024-01-02,4,20,\n",
        [("sun", {"n": 10}, "completed", 1.1), ("sun #2", {"n": 20}, "failed", None)],
    ),
    "scikit-learn": (
        ";mean_fit_time;param_C;mean_test_score\n0;0,1;0,5;0,9\n1;0,2;2;\n",
        [("C=0.5", {"C": 0.5}, "completed", 0.9), ("C=2", {"C": 2}, "failed", None)],
    ),
    "plain": (
        "My runs\n\nstrategy,score\nmom,2\nval,\nTotal,2\nSource: the desk\n",
        [("mom", {}, "completed", 2), ("val", {}, "failed", None)],
    ),
}


@pytest.mark.parametrize(("text", "expected"), EXPORTS.values(), ids=EXPORTS)
def test_exports_keep_every_trial(load, text, expected):
    assert [(t.key, t.params, t.status, t.score) for t in load(text).trials] == expected


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("name,tstat,ndate\na,3,48\n", {"periods_per_year": 12}, Summary(48, annual_sharpe=1.5)),
        ('name,Sharpe Ratio,N\na,1.25,"2,520"\n', {}, Summary(2520, annual_sharpe=1.25)),
        ("name,sharpe,obs,skew,excess_kurtosis\na,1,60,-1,2\n", {}, Summary(60, 1, None, -1, 5)),
        ("name,x,y\na,0.04,90\n", {"ic_column": "x", "observations_column": "y"}, Summary(90, ic=0.04)),
    ],
)
def test_summaries(load, text, options, expected):
    assert load(text, **options).trials[0].summary == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,tstat,n\na,3,48\n", "--periods-per-year"),
        ("name,sharpe,n\na,1,2.5\n", "Line 2.*not a number of observations"),
        ("name,sharpe,n,kurtosis\na,1,60,0.2\n", "excess_kurtosis"),
        ("number,values_0,values_1,state\n0,1,2,COMPLETE\n", "'values_0', 'values_1'.*--score-column"),
        ("name,score,status\na,1,maybe\n", "Line 2.*'maybe' is not a status"),
        ("date,name,sharpe\n2020-01-01,a,1\n", "--shape rows"),
    ],
)
def test_refusals(load, text, message):
    with pytest.raises(InvalidError, match=message):
        load(text)
