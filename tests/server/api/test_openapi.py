import os
import subprocess
import sys
from pathlib import Path

from tests.ledgers import Api, days, noise
from tests.processes import Server

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# Names that exist, so that generated requests get past 404.
CONFIG = '[parameters]\n"path.project" = "default"\n"path.name" = "s"\n'


def test_the_documents_examples_are_accepted_in_order(api):
    paths = api.get(f"{api.url}/openapi.json").json()["paths"]
    for route, name in (
        ("searches", ""),
        ("searches/{name}/trials", "ma-cross"),
        ("searches/{name}/amendments", "ma-cross"),
        ("datasets/{name}/revisions", "sp500"),
        ("holdouts", ""),
    ):
        body = paths[f"/v1/projects/{{project}}/{route}"]["post"]["requestBody"]["content"]["application/json"]
        api.write("/" + route.format(name=name), body.get("example") or body["schema"]["examples"][0], 201)
    assert api.report("ma-cross")["trials"]["counted"] == 9


def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_schema(tmp_path, new_database):
    """SCHEMATHESIS_EXAMPLES raises the number of requests for each route."""
    with Server(tmp_path / "data", "--database-url", new_database()[1]) as server, Api(server.url, server.key) as api:
        api.open(dataset="s")
        api.record_all(noise(3, 100))
        api.write("/holdouts", {"name": "s", "dataset": "s", "start": days(200)[100], "end": days(200)[-1]})
        api.write("/holdouts/s/exposures", {"selection": api.select()["id"]})
        (tmp_path / "schemathesis.toml").write_text(CONFIG)
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{server.url}/openapi.json",
            "--checks",
            CHECKS,
        ]
        command += ["--header", f"Authorization: Bearer {server.key}", "--phases", "examples,fuzzing", "--seed", "1"]
        command += ["--max-examples", os.environ.get("SCHEMATHESIS_EXAMPLES", "8"), "--suppress-health-check", "all"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=3000)
        print(done.stdout[-1500:])
        assert done.returncode == 0, done.stdout[-8000:]
