import csv
import os
import subprocess

import pandas as pd
import pytest

from tests.ledgers import days, grid, noise, trial
from tests.processes import COMMAND

SEALED = days(700)[500:]


@pytest.fixture
def searched(api, book):
    api.write("/datasets/d/revisions", {"content_sha256": "ab" * 32, "note": "[bold]vendor"})
    api.open(space=grid(6))
    api.record_all(noise(5, edge=8))
    return api


def test_the_demo_sets_the_naive_verdict_beside_the_adjusted_one(cli):
    rows = {line[:17].strip(): line[17:].split() for line in cli("demo").out.splitlines()}
    assert rows["Naive verdict"] == ["significant", "significant"]
    assert rows["Adjusted verdict"] == ["not_significant", "significant"]


def test_a_name_outside_the_locales_encoding_is_escaped(searched):
    searched.record([trial(5, status="failed", key="béta")])
    assert rb"b\xe9ta" in subprocess.check_output(
        [*COMMAND, "trials", "s"], env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("report s", "s at position 8: significant"),
        ("report s --position 3", "no trials yet"),
        ("report s --include procedure", "Procedure test"),
        ("searches", "attempts"),
        ("searches s", "6 candidates"),
        ("trials s --sort annual_sharpe --descending --limit 1", "selected"),
        ("trials s t1", "outranked"),
        ("datasets", "searches"),
        ("datasets d", "[bold]vendor"),
        ("holdouts", "exposed"),
        ("log --limit 2", "trial"),
        ("keys list", "admin"),
        ("keys verifier", "trialbook/"),
        ("projects list", "default"),
        ("verify", "Verified: 8 entries"),
        ("sync", "None is left"),
    ],
)
def test_each_reading_command_prints_text_or_json(searched, cli, command, shown):
    text, data = cli(*command.split()), cli(*command.split(), "--json")
    assert (text.code, data.code, shown in text.out) == (0, 0, True), text
    assert isinstance(data.json(), dict | list)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("report ss", "Did you mean 's'"),
        ("report s --position 99", "no position 99"),
        ("trials s --sort luck", "sort"),
        ("trials s --out x.doc", ".csv or .parquet"),
        ("seal h --dataset d --start 2020-13-01 --end 2021-01-01", "ISO 8601"),
        ("gate s", "no selection"),
        ("verify nowhere.bundle", "--key"),
        ("select s --winner t0", "--reason"),
    ],
)
def test_an_error_is_one_line_and_exit_code_two(searched, cli, command, message):
    run = cli(*command.split())
    assert (run.code, message in run.err, run.err.count("\n")) == (2, True, 1), run.err


def test_the_report_command_prints_the_apis_report(searched, cli):
    assert cli("report", "s", "--json").json() == searched.report()


def test_a_key_works_until_it_is_revoked(searched, cli, monkeypatch):
    secret = cli("keys", "create", searched.project, "--role", "reader").out.strip()
    with monkeypatch.context() as reader:
        reader.setenv("TRIALBOOK_KEY", secret)
        assert (cli("report", "s").code, "researcher role" in cli("select", "s").err) == (0, True)
    assert cli("keys", "revoke", searched.project).code == 0
    monkeypatch.setenv("TRIALBOOK_KEY", secret)
    assert "revoked" in cli("report", "s").err


def test_the_gate_follows_a_selection_from_choice_to_retraction(searched, cli, tmp_path):
    def gates():
        return [
            cli("gate", chosen, "--require", verdict).code for verdict in ("needs_holdout", "significant", "confirmed")
        ]

    chosen = cli("select", "s", "--json").json()["id"]
    assert gates() == [0, 0, 1]
    searched.record([trial(9, status="failed")])
    assert gates() == [0, 1, 1]
    (tmp_path / "sealed").write_bytes(b"prices")
    cli("seal", "h", "--dataset", "d", "--start", SEALED[0], "--end", SEALED[-1], "--deposit", tmp_path / "sealed")
    look = cli("expose", "h", "--selection", chosen, "--data", tmp_path / "released", "--json").json()
    assert (tmp_path / "released").read_bytes() == b"prices"
    result = {"key": "t0", "values": noise(1, 200, 3, edge=6)[0].tolist()}
    searched.write(f"/exposures/{look['id']}/results", {"dates": SEALED, "trials": [result]})
    assert (gates(), cli("gate", "s").code) == ([0, 0, 0], 0)
    assert "look" in cli("holdouts", "h").out
    cli("retract", "s", "t0", "--reason", "look-ahead")
    assert gates() == [1, 1, 1]
    assert "look-ahead" in cli("selection", chosen).out


def test_a_manual_selection_is_exported_and_replayed(searched, cli, tmp_path):
    (tmp_path / "kept").write_text(cli("checkpoint").out, encoding="utf-8")
    assert "t1" in cli("select", "s", "--winner", "t1", "--reason", "cheaper", "--code", __file__).out
    assert cli("export", "--search", "s", "--out", tmp_path / "b").code == 0
    run = cli("replay", tmp_path / "b", "--key", cli("keys", "verifier").out, "--checkpoint", tmp_path / "kept")
    assert (run.code, "Everything replays" in run.out) == (0, True)


def test_users_text_is_no_formula_and_cannot_steer_a_terminal(searched, cli, tmp_path):
    texts = ["=1+1", "+cmd", "-x", "@SUM(A1)", "\t=2", " =3", "\x1b[2Jplain"]
    searched.record([{"key": it, "params": {"=p": it, "n": -1.5}, "status": "failed", "error": it} for it in texts])
    for name in ("t.csv", "t.parquet"):
        assert cli("trials", "s", "--out", tmp_path / name).code == 0
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))[5:]
    for column in ("key", "error", "params.=p"):
        assert [row[column] for row in rows] == [f"'{it}" for it in texts[:-1]] + texts[-1:]
    assert {row["params.n"] for row in rows} == {"-1.5"}
    assert pd.read_parquet(tmp_path / "t.parquet").key[5:].tolist() == texts
    assert "\x1b" not in cli("trials", "s").out + cli("trials", "s", texts[-1]).out


def test_calibrate_prints_table_one_or_a_familys_own_rates(searched, cli):
    assert cli("calibrate").out.splitlines()[-1].split() == ["100", "0.9", "18.96", "0.46", "38.88"]
    assert cli("calibrate", "s", "--json").json()["null_rate"] < 0.12
    assert "passes pure noise" in cli("calibrate", "s").out
