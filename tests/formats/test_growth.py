"""A later release can add a statistic, a rule field and a method, and format 1 still opens, verifies and replays."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.ledgers import ROOT

GROWTH = {
    "schema/statistics.py": (
        "    calibration: Calibration | Unavailable\n",
        "    novelty: GlobalTest | Unavailable = NOT_RECORDED\n",
    ),
    "analysis/report/statistics.py": ("STATISTICS = {\n", '    "novelty": Listed(tests.spa),\n'),
    "record/rules.py": ("    walk_forward: WalkForward | None = None\n", "    patience: int = 3\n"),
}
METHOD = """
later = max(METHODS) + 1
METHODS[later] = replace(newest(), version=later, primary_test=lambda *_: Primary(0.75))
"""
AUDIT = """
import pathlib, sys

import trialbook
from trialbook.analysis.method import versions
from trialbook.analysis.report import selections
from trialbook.analysis.report.description import analyse
from trialbook.analysis.series.panel import Source
from trialbook.record.entries import Selection

frozen = pathlib.Path(sys.argv[1])
verified = trialbook.verify(frozen / "project.bundle", (frozen / "verifier.key").read_text())
history = verified.history
print(all(item.agrees for item in trialbook.replay(verified)))

entry = next(entry for entry in history.entries if isinstance(entry.body, Selection))
today = analyse(versions.newest(), history, history.searches[entry.body.search], entry.body.at, Source(verified.blobs))
read = selections.read(history, entry, history.size, today.judgement)
print(today.judgement.p, today.statistics.novelty.available, read.report.statistics.novelty.available)
print(read.report.rule.patience, read.today.in_sample_verdict)

report = entry.body.report
report["in_sample_verdict"] = "significant"
report["statistics"]["deflated_sharpe"]["probability"] /= 2
print(*sorted(row.name for row in trialbook.replay(verified)[0].comparisons if not row.agrees))
"""


@pytest.fixture
def later_release(tmp_path):
    package = shutil.copytree(ROOT / "app" / "trialbook", tmp_path / "trialbook")
    for name, (line, addition) in GROWTH.items():
        source = (package / name).read_text()
        assert line in source
        (package / name).write_text(source.replace(line, line + addition))
    with (package / "analysis" / "method" / "versions.py").open("a") as file:
        file.write(METHOD)
    return {**os.environ, "PYTHONPATH": str(tmp_path)}


def test_format_one_replays_in_a_release_that_has_grown_and_an_altered_result_does_not(later_release):
    command = [sys.executable, "-c", AUDIT, ROOT / "tests" / "formats" / "1"]
    assert subprocess.check_output(command, env=later_release, text=True).splitlines() == [
        "True",
        "0.75 True False",
        "3 not_significant",
        "decision.in_sample_verdict in_sample_verdict statistics.deflated_sharpe.probability",
    ]
