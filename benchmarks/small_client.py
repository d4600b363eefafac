"""trialbook-client as a stranger installs it: its size, a piece of research, and its time to connect.

`python -m benchmarks.install` runs this.
"""

import json
import os
import statistics
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

MOST_BYTES = 250e6
RUNS = 11
RESEARCH = """
import json, sys, numpy as np, trialbook
search = trialbook.connect().search(sys.argv[1], dataset="noise", periods_per_year=252)
days = np.busday_offset("2020-01-01", np.arange(500))
search.record_many(np.random.default_rng(0).normal(0, 0.01, (500, 20)), dates=days)
try:
    trialbook.stats
except ImportError as error:
    print(json.dumps([search.report().trials.in_search, "pip uninstall trialbook-client" in str(error)]))
"""
TIMED = "import time; began = time.process_time()\nimport trialbook\n{}\nprint(time.process_time() - began)"
TASKS = {
    "connect": "trialbook.connect().searches()",
    "first_trial": """
with trialbook.connect().search("timed", dataset="noise", periods_per_year=252).trial({"n": 1}) as trial:
    trial.record([0.01, -0.02, 0.03])""",
}


def _python(install: Path, home: Path, settings: Mapping[str, str], *arguments: str) -> Any:
    """One thread for NumPy, whose idle ones would add to the time of whichever install loads it."""
    environment = {"HOME": str(home), "PATH": os.defpath, "OPENBLAS_NUM_THREADS": "1", **settings}
    command = [install / "bin" / "python", "-c", *arguments]
    return json.loads(subprocess.check_output(command, cwd=home, env=environment))


def exercise(install: Path, home: Path, settings: Mapping[str, str]) -> dict[str, Any]:
    """The size is of the whole environment on disk, with its bytecode."""
    size = sum(path.lstat().st_blocks * 512 for path in install.rglob("*"))
    works = _python(install, home, settings, RESEARCH, install.name) == [20, True]
    return {"holds": works and size < MOST_BYTES, "megabytes": round(size / 1e6)}


def compare(client: Path, earlier: Path, home: Path, settings: Mapping[str, str]) -> dict[str, Any]:
    """Median CPU time from `import trialbook` on, in new processes that take turns. The first of each only warms up."""
    figures: dict[str, Any] = {}
    for task, code in TASKS.items():
        turns = [
            [_python(install, home, settings, TIMED.format(code)) for install in (client, earlier)]
            for _ in range(1 + RUNS)
        ]
        now, before = map(statistics.median, zip(*turns[1:], strict=True))
        figures[task] = {"ms": round(1e3 * now), "earlier_ms": round(1e3 * before), "ratio": round(now / before, 3)}
    return {"holds": figures["connect"]["ratio"] < 0.5, **figures}
