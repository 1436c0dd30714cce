"""Searching and writing over HTTP."""

import json

import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families
from serving import OPEN, RESTRICTED, SECRET, problem, sign

JSON = {"content-type": "application/json"}
ANA, HR, ACME = sign(sub="ana"), sign(groups=["hr"]), sign(tenant="acme")
WRITER, ACME_WRITER = sign(scope="plait:write"), sign(scope="plait:write", tenant="acme")


def untimed(response):
    return response | {"timings_ms": None}


@pytest.mark.parametrize(
    ("fields", "flags", "outcome"),
    [
        ({"query": "leave"}, [], "evidence"),
        ({"query": "AUTH-417", "explain": True}, ["--explain"], "evidence"),
        ({"query": "leave", "filter": ["region=us"]}, ["--filter", "region=us"], "evidence"),
        ({"query": "leave", "k": 1.0, "offset": 1}, ["-k", 1, "--offset", 1], "evidence"),
        (
            {"query": "leave", "fusion": "rrf", "depth": 1},
            ["--fusion=rrf", "--depth=1"],
            "evidence",
        ),
        ({"query": 'error: "lasagne [3] AND (x -y'}, [], "no_evidence"),
        ({"query": " ?! "}, [], "empty_query"),
    ],
)
def test_a_search_gives_the_commands_response(folder, keyless, fields, flags, outcome):
    response = keyless.post("/v1/search", **fields)
    assert (response.status_code, response.json()["outcome"]) == (200, outcome)
    assert response.headers["cache-control"] == "no-store"
    status = int(outcome != "evidence")
    printed = folder.run("search", fields["query"], "--json", *flags, status=status)
    assert untimed(response.json()) == untimed(json.loads(printed))


def test_dates_and_vectors_apply(folder):
    old = {"id": "old", "text": "fee", "series": "s", "vector": [1, 0]}
    new = old | {"id": "new", "effective_from": "2020-01-01", "vector": [0, 1]}
    server = folder.index([old, new, {"id": "other", "text": "tax", "vector": [1, 1]}]).serve()
    assert server.found("fee") == ["new"]
    assert server.found("fee", as_of="2019-01-01") == ["old"]
    assert server.found("", vector=[1, 0], mode="dense", k=1) == ["other"]
    assert not server.get("/v1/documents", id="old").json()["in_force"]
    assert server.get("/v1/documents", id="old", as_of="2019-01-01").json()["in_force"]
    problem(server.post("/v1/search", query="fee", vector=[1, 0, 0]), 422, "3 numbers")


def test_no_field_names_the_caller(keyed):
    for name in ["as", "caller", "principals", "groups", "tenant", "admin", "llm"]:
        for path in ["/v1/search", "/v1/ask", "/v1/ask/stream"]:
            problem(keyed.post(path, ANA, query="leave", **{name: "hr"}), 422, name)
        problem(keyed.get("/v1/documents", ANA, id="hr", **{name: "hr"}), 422, name)
        for path in ["/v1/documents/fetch", "/v1/documents/delete"]:
            problem(keyed.post(path, WRITER, ids=["hr"], **{name: "acme"}), 422, name)


def test_a_bad_request_is_told_what_to_mend(keyless):
    for fields, word in [
        ({"k": "five"}, "k"),
        ({"k": 0}, "from 1"),
        ({"mode": "fuzzy"}, "lexical"),
        ({"mode": "dense"}, "`vector`"),
        ({"filter": "region=eu"}, "filter"),
        ({"filter": ["region"]}, "region"),
        ({"as_of": "soon"}, "2025-03-31"),
        ({"query": "a " * 60_000}, "limit"),
    ]:
        problem(keyless.post("/v1/search", **{"query": "leave"} | fields), 422, word)
    problem(keyless.post("/v1/search"), 422, "query")
    for body, status in [(b"{", 400), (b"", 400), (b'{"query": "\xff"}', 400), (b"[]", 422)]:
        problem(keyless.call("POST", "/v1/search", headers=JSON, data=body), status)
    nested = b'{"query": ' + b"[" * 100_000
    problem(keyless.call("POST", "/v1/search", headers=JSON, data=nested), 400, "recursion")
    problem(keyless.get("/v1/search"), 405)
    problem(keyless.get("/v2"), 404, "openapi.json")
    saved = '\ufeff{\r\n"query": "leave"\r\n}\r\n'.encode()
    assert keyless.call("POST", "/v1/search", headers=JSON, data=saved).json()["hits"]


def test_a_field_given_twice_is_refused_and_nothing_is_stored(keyless):
    record = b'{"documents": [{"id": "twice", "text": "kelp", "text": "moss"}]}'
    problem(keyless.call("POST", "/v1/documents", headers=JSON, data=record), 422, "twice")
    problem(keyless.get("/v1/documents", id="twice"), 404)
    access = b'{"ids": ["leave"], "allow": [], "allow": ["*"]}'
    problem(keyless.call("POST", "/v1/documents/access", headers=JSON, data=access), 422, "twice")


def test_each_caller_sees_their_own(keyed):
    assert keyed.found("leave", ANA) == ["all", "ana"]
    assert keyed.found("leave", HR) == ["all", "hr"]
    assert keyed.found("leave", sign(groups=[])) == ["all"]
    assert keyed.found("leave", sign(sub="hr", groups=["ana", "*"])) == ["all"]
    assert keyed.found("leave", WRITER) == ["all"]
    assert keyed.found("leave", sign(sub="ana", tenant="acme")) == ["hr"]
    assert "Acme" in keyed.get("/v1/documents", ACME, id="hr").json()["text"]


def test_a_forbidden_id_and_an_unknown_one_answer_alike(keyed):
    passage = keyed.post("/v1/search", ANA, query="ZX-9041").json()["hits"][0]["id"]
    assert keyed.get("/v1/documents", ANA, id=passage).json()["document"] == "ana"

    def answers(token):
        responses = [keyed.get("/v1/documents", token, id=id) for id in ["ana", passage]]
        responses.append(keyed.post("/v1/documents/fetch", token, ids=["ana", passage, "all"]))
        search = keyed.post("/v1/search", token, query="leave ZX-9041", explain=True).json()
        seen = [(it.status_code, dict(it.headers) | {"date": ""}, it.text) for it in responses]
        return seen, untimed(search)

    forbidden = [answers(HR), answers(ACME)]
    problem(keyed.get("/v1/documents", HR, id="ana"), 404)
    assert keyed.post("/v1/documents/delete", WRITER, ids=["ana"]).json()["deleted"] == 1
    assert [answers(HR), answers(ACME)] == forbidden


def test_a_revocation_holds_on_the_next_request(folder, keyed):
    other = folder.serve(secret=SECRET)

    def sees():
        finds = ["hr" in server.found("leave", HR) for server in (keyed, other)]
        return {*finds, *(server.get("/v1/documents", HR, id="hr").ok for server in (keyed, other))}

    for _ in range(5):
        changed = keyed.post("/v1/documents/access", WRITER, ids=["hr", "gone"], allow=[])
        assert changed.json() == {"changed": 1, "not_found": ["gone"]}
        assert sees() == {False}
        folder.run("access", "hr", "--allow", "group:hr")
        assert sees() == {True}
    folder.run("access", "hr", "--nobody")
    assert sees() == {False}


def test_documents_are_added_replaced_fetched_and_deleted(keyless):
    odd = "a/b c#d?e=%20&é"
    batch = [{"id": odd, "text": "kelp 🌿"}, OPEN[0], {"id": "sick", "text": "kelp tea"}]
    report = keyless.post("/v1/documents", documents=batch).json()
    assert (report["added"], report["changed"], report["unchanged"]) == (1, 1, 1)
    assert keyless.found("kelp") == [odd, "sick"]
    assert keyless.get("/v1/documents", id=odd).json()["text"] == "kelp 🌿"
    fetched = keyless.post("/v1/documents/fetch", ids=["sick", "none", odd, "sick"]).json()
    assert ([it["id"] for it in fetched["documents"]], fetched["not_found"]) == (
        ["sick", odd],
        ["none"],
    )
    deleted = keyless.post("/v1/documents/delete", ids=[odd, odd, "none"]).json()
    assert deleted == {"deleted": 1, "not_found": ["none"]}
    assert keyless.found("kelp") == ["sick"]
    problem(keyless.post("/v1/documents/access", ids=["sick"], allow=[]), 422, "restrict")


def test_a_skipped_document_is_an_error_and_a_slip_closes_it(keyed):
    batch = [
        {"id": "good", "text": "leave", "allow": ["*"]},
        {"id": "bare", "text": "leave"},
        {"text": "leave", "allow": ["*"]},
        {"id": "all", "text": "leave", "alow": ["group:hr"]},
    ]
    report = problem(keyed.post("/v1/documents", WRITER, documents=batch), 422, "3 of")["report"]
    assert report["added"] == 1
    assert any("documents[2]" in message for message in report["skipped"])
    assert keyed.found("leave", WRITER) == ["good"]


def test_writing_needs_the_scope(keyed):
    for token in [HR, sign(scope="plait:writer"), sign(scope=["plait:read"])]:
        problem(keyed.post("/v1/documents", token, documents=RESTRICTED[:1]), 403, "plait:write")
        problem(keyed.post("/v1/documents/delete", token, ids=["hr"]), 403)
        problem(keyed.post("/v1/documents/access", token, ids=["ana"], allow=["*"]), 403)
    assert keyed.found("leave", HR) == ["all", "hr"]
    for scope in ["openid plait:write", ["openid", "plait:write"]]:
        assert keyed.post("/v1/documents/delete", sign(scope=scope), ids=[]).ok


def test_writing_stays_within_the_tenant(keyed):
    new = {"id": "all", "text": "leave", "allow": ["*"]}
    for token, other in [(WRITER, "acme"), (ACME_WRITER, "zenith")]:
        for foreign in [{"tenant": other}, {"tennant": other}, {"Tenant": other, "allow": None}]:
            batch = [new | {"id": "first"}, new | {"id": "hr"} | foreign]
            problem(keyed.post("/v1/documents", token, documents=batch), 403, other)
    assert keyed.found("leave", ACME) == ["hr"]

    assert keyed.post("/v1/documents", ACME_WRITER, documents=[new]).json()["added"] == 1
    changed = keyed.post("/v1/documents/access", ACME_WRITER, ids=["ana"], allow=["*"])
    assert changed.json()["not_found"] == ["ana"]
    assert keyed.post("/v1/documents/delete", ACME_WRITER, ids=["hr"]).json()["deleted"] == 1
    assert keyed.found("leave", ACME) == ["all"]
    assert keyed.found("leave", HR) == ["all", "hr"]
    assert "manager" in keyed.get("/v1/documents", HR, id="all").json()["text"]


def test_an_open_index_with_a_key_needs_a_token_without_a_tenant(folder):
    server = folder.index(OPEN).serve(secret=SECRET)
    assert server.found("leave", ANA) == ["leave", "sick"]
    problem(server.post("/v1/search", query="leave"), 401)
    problem(server.post("/v1/search", ACME, query="leave"), 403, "tenant")
    problem(server.post("/v1/documents/delete", ACME_WRITER, ids=["leave"]), 403, "tenant")
    folder.run("restrict", "--allow", "group:hr")
    assert (server.found("leave", ANA), server.found("leave", HR)) == ([], ["leave", "sick"])


def test_an_index_is_created_only_on_request_and_restricted_under_a_key(folder):
    assert "plait index" in folder.refusal()
    server = folder.serve("--create", "--model", "none", secret=SECRET)
    assert server.found("leave", ANA) == []
    problem(server.post("/v1/documents", WRITER, documents=OPEN), 422, "allow")
    assert server.post("/v1/documents", WRITER, documents=RESTRICTED[:3]).ok
    assert folder.serve("--create", secret=SECRET).found("leave", ANA) == ["all", "ana"]


def test_health_and_metrics_need_no_token(folder, keyed):
    keyed.found("leave", ANA)
    keyed.found("lasagne", ANA)
    keyed.post("/v1/search", query="leave")
    keyed.get("/made-up-path")
    assert keyed.get("/health").json() == {"status": "ok"}
    text = keyed.get("/metrics").text
    samples = {
        (sample.name, *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["plait_requests_total", "/v1/search", "200"] == 2
    assert samples["plait_requests_total", "/v1/search", "401"] == 1
    assert samples["plait_request_seconds_count", "/v1/search"] == 3
    assert samples["plait_searches_total", "no_evidence"] == 1
    assert "made-up" not in text

    folder.run("drop")
    assert str(folder.path) not in problem(keyed.get("/health"), 500)["detail"]
    assert "a request failed" in keyed.errors.read_text()


def test_no_refusal_of_a_record_names_a_flag(keyed):
    records = [{"id": "a", "text": "Kelp."}, {"text": "Kelp."}, {"id": "b"}, {"body": "Kelp."}]
    problem(keyed.post("/v1/documents", sign(scope="plait:write"), documents=records), 422)
