import hashlib
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl

from trialbook.client.provenance import code_version, content_hash

MAKE = "pd.DataFrame({'x': np.arange(5000.0), 's': 'a', 'n': 1}, pd.date_range('2001', periods=5000, tz='UTC'))"
FRAME = eval(MAKE)


def test_a_frames_hash_is_the_same_in_another_process_and_layout():
    script = f"import numpy as np, pandas as pd, trialbook.client.provenance as p; print(p.content_hash({MAKE}))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == content_hash(FRAME)
    assert content_hash(pd.concat([FRAME, FRAME])[5000:]) == content_hash(FRAME)
    assert content_hash(pl.from_pandas(FRAME)) == content_hash(FRAME.reset_index(drop=True))
    assert content_hash(np.eye(3)[:, :2]) == content_hash(np.asfortranarray(np.eye(3)[:, :2]))


def test_every_cell_name_and_date_is_in_the_hash():
    def changed(column, value):
        frame = FRAME.copy()
        frame.loc[frame.index[2500], column] = value
        return frame

    variants = [FRAME, changed("x", 2500.01), changed("x", np.nan), changed("s", "b"), changed("n", 2)]
    variants += [
        FRAME.rename(columns={"x": "y"}),
        FRAME.shift(freq="D"),
        FRAME["x"],
        np.zeros((2, 3)),
        np.zeros((3, 2)),
    ]
    assert len(set(map(content_hash, variants))) == len(variants)


def test_a_files_hash_is_that_of_its_bytes(tmp_path):
    (tmp_path / "prices").write_bytes(b"1,2")
    assert content_hash(tmp_path / "prices") == hashlib.sha256(b"1,2").hexdigest()


def test_the_commit_is_captured_with_whether_the_tree_was_dirty(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert code_version() is None
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init", "-q"], ["commit", "-q", "--allow-empty", "-m", "first"]):
        subprocess.run([*git, *command], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    assert code_version() == commit
    (tmp_path / "strategy.py").touch()
    assert code_version() == f"{commit}+dirty"
