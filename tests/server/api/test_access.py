"""Every route, with every role, no key, a revoked key and another project's key."""

import httpx
import pytest

ROLES = ["reader", "researcher", "steward", "admin"]
PUBLIC = {"/healthz", "/readyz"}
PROJECT = "/v1/projects/{project}"
# Any other route takes a reader to read and a researcher to write.
LEAST_ROLE = {
    ("post", f"{PROJECT}/holdouts"): "steward",
    ("post", f"{PROJECT}/rulings"): "steward",
    ("put", f"{PROJECT}/holdouts/{{name}}/data"): "steward",
    ("get", f"{PROJECT}/exposures/{{id}}/data"): "researcher",
    ("post", "/v1/projects"): "admin of all",
    ("post", f"{PROJECT}/searches/{{name}}/lookups"): "reader",
    ("get", "/v1/keys"): "admin",
    ("post", "/v1/keys"): "admin",
    ("delete", "/v1/keys/{name}"): "admin",
}


def test_every_route_with_every_kind_of_key(api, served, caplog):
    caplog.set_level("DEBUG")
    api.open()
    api.write(f"{api.url}/v1/projects", {"name": "elsewhere"})
    keys = {role: api.new_key(role)["key"] for role in ROLES} | {"admin of all": api.key}
    revoked, foreign = api.new_key("admin"), api.new_key("admin", "elsewhere")["key"]
    api.delete(f"{api.url}/v1/keys/{revoked['name']}").raise_for_status()
    routes = [
        (method, path) for path, item in api.get(f"{api.url}/openapi.json").json()["paths"].items() for method in item
    ]
    assert len(routes) > 35
    replies = []
    with httpx.Client(base_url=api.url, verify=False) as http:

        def status(method, path, key):
            url = path.format(project=api.project, name="s", id=1)
            replies.append(http.request(method, url, headers={"Authorization": f"Bearer {key}"} if key else {}))
            return replies[-1].status_code

        for method, path in routes:
            strangers = [status(method, path, key) for key in (None, "tb_unknown", revoked["key"])]
            assert strangers == [200 if path in PUBLIC else 401] * 3, path
            if path.startswith(PROJECT):
                assert status(method, path, foreign) == 403, path
            least = list(keys).index(LEAST_ROLE.get((method, path), "reader" if method == "get" else "researcher"))
            allowed = [status(method, path, key) for key in keys.values()]
            if (method, path) == ("post", "/v1/projects"):
                allowed[3] = http.post(
                    path, json={"name": "p"}, headers={"Authorization": f"Bearer {keys['admin']}"}
                ).status_code
            assert allowed[:least] == [403] * least, (method, path)
            assert all(code in (200, 201, 404, 422) for code in allowed[least:]), (method, path, allowed)
    said = "".join(reply.text for reply in replies) + "".join(str(record.__dict__) for record in caplog.records)
    assert not any(secret in said for secret in (*keys.values(), revoked["key"], foreign))
    assert api.size() == 2 + 4, "only the four keys that may select wrote anything"


def test_a_projects_admin_reaches_no_further(api):
    with api.as_role("admin") as admin:
        keys = f"{api.url}/v1/keys"
        assert admin.read(f"{api.url}/v1/projects") == [{"name": api.project}]
        assert {key["project"] for key in admin.read(keys)} == {api.project}
        for project in (None, "default"):
            admin.write(keys, {"name": "wider", "role": "reader", "project": project}, 403)
        assert admin.delete(f"{keys}/admin").status_code == 404
        assert 'project="default"' not in admin.get(f"{api.url}/metrics").text


def test_an_entrys_author_is_its_key_whatever_it_claims(api):
    api.open()
    key = api.new_key("researcher")
    body = {"trials": [{"key": "a", "claimed_author": "admin", "claimed_time": "1999-01-01"}]}
    api.write("/searches/s/trials", body, headers={"Authorization": f"Bearer {key['key']}"})
    entry = api.read("/entries")["items"][-1]
    assert (entry["author"], entry["time"] > "2020") == (key["name"], True)


@pytest.mark.parametrize("method", ["put", "patch", "delete"])
def test_no_route_edits_or_removes(api, method):
    api.open()
    assert api.request(method, "/searches/s").json()["status"] == 405


def test_an_unexpected_exception_shows_no_text(api, monkeypatch):
    monkeypatch.setattr("trialbook.analysis.report.listings.searches", lambda *_: {}["private words"])
    reply = api.get("/searches")
    assert (reply.status_code, reply.json()["code"], "private" in reply.text) == (500, "error", False)
