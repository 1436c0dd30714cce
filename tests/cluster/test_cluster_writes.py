"""Writes and copies over a network that loses things, to a cluster that pushes back."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from relay import failure
from serving import OPEN, RESTRICTED, SECRET, StandIn, sign

MANY = [{"id": f"{n:03}", "text": f"Kelp number {n}."} for n in range(600)]


def writes(call):
    return call.writes_documents


def turn_all_away(_):
    return 429, failure(429, "rejected_execution_exception")


def deny(_):
    return 403, failure(403, "security_exception")


def lose_the_reply(call):
    call.forward()


def fail_the_first(item):
    def answer(call):
        rest = call.lines[2:]
        status, reply = call.forward(rest) if rest else (200, {"items": []})
        return status, {"errors": True, "items": [{"create": item}, *reply["items"]]}

    return answer


@pytest.mark.parametrize(
    "answer",
    [
        turn_all_away,
        lose_the_reply,
        fail_the_first(failure(429, "rejected_execution_exception")),
        fail_the_first(failure(503, "unavailable_shards_exception")),
        # What a node says while it is joining the cluster.
        fail_the_first(failure(404, "index_not_found_exception")),
    ],
)
def test_a_write_is_repeated_until_it_is_made_and_is_counted_once(desk, answer):
    taken = desk.relay.meddle(writes, answer, times=3)
    report = desk.json("index", desk.write(MANY), "--model", "none")
    assert (len(taken), report["added"], report["changed"]) == (3, 600, 0)
    assert desk.json("info")["documents"] == 600


def test_a_large_write_returns_once_every_copy_shows_it(desk):
    def miss_a_copy(_):
        return 200, {"_shards": {"total": 2, "successful": 1, "failed": 1}}

    desk.index(OPEN)
    # From here on, nothing becomes visible by itself.
    settings = {"refresh_interval": -1}
    requests.put(f"{desk.direct}/_settings", json=settings, timeout=60).raise_for_status()
    desk.relay.meddle(lambda call: call.api == "_refresh", miss_a_copy, times=1)
    assert len(desk.index(MANY).found("kelp", "--depth=1000")) == 600
    desk.relay.calls.clear()
    desk.index([record | {"text": "Otters."} for record in MANY])
    assert all("refresh=true" in call.path for call in desk.relay.calls if writes(call))


def test_the_stored_form_keeps_its_names(desk):
    """Later releases must read what this one wrote, so a change here needs a new format."""
    desk.index([{"id": "a", "text": "Kelp."}])
    (stored,) = [call.lines[1] for call in desk.relay.calls if writes(call)]
    head, (about, (passage,), text) = json.loads(stored["head"]), json.loads(stored["content"])
    assert head["key"] == {"tenant": None, "id": "a"} and text == "Kelp."
    assert " ".join(head["entry"]) == "digest origin readers"
    assert " ".join(head["entry"]["readers"]) == "allow source_allow is_closed"
    assert " ".join(about) == "id edition title context metadata requires series from until"
    assert " ".join(passage) == "tag bytes characters lines page heading situation embedded"


def test_a_document_that_the_cluster_refuses_is_named_and_keeps_its_old_version(desk):
    desk.index(OPEN).relay.meddle(writes, fail_the_first(failure(400, "mapper_parsing_exception")))
    changed = desk.write([record | {"text": "Kelp."} for record in OPEN])
    errors = desk.run("index", changed, status=2)
    assert '"leave"' in errors and "mapper_parsing_exception" in errors
    assert (desk.found("kelp"), desk.found("parental")) == (["clock", "sick"], ["leave"])


def test_a_document_too_large_for_a_cluster_is_refused_alone(desk):
    large = {"id": "large", "text": "Kelp grows here. " * 6_000, "note": "x" * 1_000_000}
    errors = desk.run("index", desk.write([large, *OPEN]), "--model", "none", status=2)
    assert '"large"' in errors and "split it" in errors
    assert desk.json("info")["documents"] == 3


@pytest.mark.parametrize("command", [["access", "hr", "--nobody"], ["delete", "hr"]])
def test_a_revocation_succeeds_only_once_every_copy_has_it(desk, command):
    def miss_a_copy(call):
        assert "refresh=true" in call.path
        status, reply = call.forward()
        next(iter(reply["items"][0].values()))["_shards"] |= {"total": 2, "failed": 1}
        return status, reply

    desk.index(RESTRICTED).relay.meddle(writes, miss_a_copy, times=1)
    desk.relay.calls.clear()
    desk.run(*command)
    assert sum(map(writes, desk.relay.calls)) == 2
    desk.be_impatient()
    desk.relay.meddle(writes, miss_a_copy)
    assert "no complete answer" in desk.run(command[0], "ana", *command[2:], status=2)


def test_a_revocation_between_a_writer_s_read_and_its_write_is_not_undone(desk):
    def revoke_first(call):
        desk.run("access", "hr", "--nobody", "--index", desk.direct)
        return call.forward()

    desk.index(RESTRICTED).relay.meddle(writes, revoke_first, times=1)
    desk.index([RESTRICTED[1] | {"text": "Kelp."}])
    assert (desk.found("kelp", "--admin"), desk.found("kelp", "--as", "group:hr")) == (["hr"], [])


def test_a_restriction_that_is_cut_short_shows_nothing_until_it_is_finished(desk):
    restrict = ["restrict", "--tenant", "acme", "--allow", "group:hr"]
    desk.index(OPEN).relay.meddle(lambda call: b'{"delete"' in call.body, deny)
    desk.run(*restrict, status=2)
    desk.relay.mend()
    for command in [["search", "leave", "--as", "x"], ["delete", "sick"], ["copy", desk.url, "to"]]:
        assert "being restricted" in desk.run(*command, status=2)
    desk.run(*restrict)
    assert desk.found("leave", "--tenant", "acme", "--as", "group:hr") == ["leave", "sick"]
    assert desk.found("leave", "--admin") == []


def test_a_document_that_slips_past_a_restriction_is_read_by_nobody(desk):
    def restrict_first(call):
        desk.run("restrict", "--allow", "group:hr", "--index", desk.direct)
        return call.forward()

    desk.index(OPEN).relay.meddle(writes, restrict_first, times=1)
    desk.index([{"id": "late", "text": "Kelp."}])
    assert (desk.found("kelp", "--admin"), desk.found("kelp", "--as", "user:bo")) == (["late"], [])


def test_servers_share_an_index(desk):
    servers = [desk.index(RESTRICTED).serve(secret=SECRET), desk.serve(secret=SECRET)]
    writer, reader = sign(scope="plait:write"), sign(groups=["hr"])

    def write_here_and_read_there(n):
        here, there = servers[n % 2], servers[1 - n % 2]
        own = {"id": f"own{n}", "text": f"KELP-10{n}", "allow": ["group:hr"]}
        shared = {"id": "shared", "text": f"Reef {n}.", "allow": ["*"]}
        assert here.post("/v1/documents", writer, documents=[own, shared]).status_code == 200
        assert own["id"] in there.found(own["text"], reader)
        assert there.post("/v1/documents/access", writer, ids=[own["id"]], allow=[]).ok
        assert own["id"] not in here.found(own["text"], reader)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write_here_and_read_there, range(8)))
    assert [server.found("reef", reader) for server in servers] == [["shared"]] * 2


def written(calls):
    return sum(len(call.lines) // 2 for call in calls if call.writes_documents)


def test_an_interrupted_copy_is_not_searchable_and_goes_on_where_it_stopped(desk):
    desk.run("index", desk.write(MANY), "--model", "none", "--index", "local")
    desk.relay.meddle(lambda call: writes(call) and b"number 599" in call.body, deny)
    desk.run("copy", "local", desk.url, status=2)
    desk.relay.mend()
    assert f"plait copy {desk.path / 'local'} {desk.url}" in desk.run("search", "kelp", status=2)

    desk.run("delete", "000", "--index", "local")
    desk.relay.calls.clear()
    assert desk.json("copy", "local", desk.url)["documents"] == 599
    assert 0 < written(desk.relay.calls) < 300
    assert desk.found("kelp") == desk.found("kelp", "--index", "local")


def test_an_interrupted_copy_into_a_folder_goes_on_too(desk):
    desk.index(OPEN).relay.meddle(lambda call: "vectors" in call.path, deny)
    desk.run("copy", desk.url, "local", status=2)
    assert "unfinished copy" in desk.run("info", "--index", "local", status=2)
    desk.relay.mend()
    assert desk.json("copy", desk.url, "local")["documents"] == 3


def test_a_copy_is_read_back_and_mended(desk):
    def garble(call):
        call.body = call.body.replace(b"sixteen", b"sixtyyy")
        return call.forward()

    desk.run("index", desk.write(OPEN), "--model", "none", "--index", "local")
    desk.relay.meddle(writes, garble)
    assert "not complete" in desk.run("copy", "local", desk.url, status=2)
    desk.relay.mend()
    desk.run("copy", "local", desk.url)
    assert "sixteen" in desk.run("get", "leave")


def test_model_written_contexts_are_searched_and_used_again(desk):
    choice = {"message": {"role": "assistant", "content": "About otters."}, "finish_reason": "stop"}
    llm = StandIn(lambda _: [200, {"choices": [choice]}])
    flags = ["--model", "none", "--contextualize", "--llm", f"{llm.url}/v1", "--llm-model", "m"]
    text = "\n\n".join(f"Part {n}. " + "Kelp grows here. " * 50 for n in range(3))
    desk.run("index", desk.write([{"id": "a", "text": text}]), *flags)
    asked = len(llm.requests)
    desk.run("index", desk.write([{"id": "a", "text": text, "year": 2024}]), *flags)
    llm.shutdown()
    assert 0 < asked == len(llm.requests)
    assert set(desk.found("otters", "--filter", "year=2024")) == {"a"}
    assert "Kelp grows here" in desk.run("ask", "where does kelp grow")
