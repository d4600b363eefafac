import os
import subprocess
import sys
from pathlib import Path

from tests.ledgers import Api, days, noise
from tests.processes import Server

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# Names that exist, so that generated requests get past 404.
CONFIG = '[parameters]\n"path.project" = "default"\n"path.name" = "s"\n'


def test_every_example_works_from_the_top_in_a_project_that_has_data(api):
    api.open("ma-cross", "sp500", replicates=999)
    api.record_all(noise(3, 100), "ma-cross")
    document, made = api.get(f"{api.url}/openapi.json").json(), {}
    sections = [tag["name"] for tag in document["tags"]]
    operations = [(path, *pair) for path, methods in document["paths"].items() for pair in methods.items()]
    operations.sort(key=lambda found: [*sections, found[2]["tags"][0]].index(found[2]["tags"][0]))
    for path, method, operation in operations:
        given = {one["name"]: one["example"] for one in operation.get("parameters", ()) if one.get("required")}
        given |= {"project": api.project, "id": made.get(path.partition("/{id}")[0].rpartition("/")[2])}
        content = operation.get("requestBody", {}).get("content", {})
        body = content["application/json"]["example"] if "application/json" in content else None
        if body:
            body |= {
                field: made[kind] for field, kind in (("selection", "selections"), ("seed", "seed")) if field in body
            }
        query = {name: value for name, value in given.items() if name in ("position", "old")}
        sent = {"content": b"sealed"} if method == "put" else {"json": body}
        reply = api.request(method, api.url + path.format(**given), params=query, **sent)
        assert reply.is_success, (method, path, reply.text)
        if (method, path[-7:]) == ("get", "/trials"):
            made["trials"] = reply.json()["items"][0]["id"]
        elif method == "post" and "id" in reply.json():
            made |= {
                path.rpartition("/")[2]: reply.json()["id"],
                "seed": next(iter(reply.json().get("pending", ())), None),
            }
    assert [claim["search"] for claim in api.read("/claims")["items"]] == ["example"] * 2
    assert api.report("ma-cross")["trials"]["counted"] == 3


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
