"""What a search asks of the cluster, and what it makes of an answer that is not whole."""

import json

import pytest
from relay import failure
from serving import OPEN, RESTRICTED, SECRET, problem, sign
from test_mcp import found, session

STAFF = {"allow": ["group:staff"]}
LIBRARY = [
    {"id": "rule", "text": "Kelp is cut in May; see the Harvest Calendar.", "requires": ["but"]},
    {"id": "but", "text": "Not near otters.", "requires": ["rule"]},
    {"id": "dates", "title": "Harvest Calendar", "text": "It starts on the first, as AUTH-417."},
    {"id": "old", "text": "Kelp quota: nine.", "series": "quota", "effective_from": "2020-01-01"},
    {"id": "new", "text": "Kelp quota: five.", "series": "quota", "effective_from": "2021-01-01"},
]


def is_search(call):
    return call.api == "_msearch"


def without_timings(response):
    return response.json() | {"timings_ms": None}


def test_a_search_takes_three_round_trips_and_answers_like_the_embedded_store(desk):
    vectors = [{"vector": [1, n, 2]} for n in range(len(LIBRARY))]
    desk.index([record | vector | STAFF for record, vector in zip(LIBRARY, vectors, strict=True)])
    desk.run("copy", desk.url, "local")
    remote, local = desk.serve(secret=SECRET), desk.serve("--index", "local", secret=SECRET)
    reasons, token = set(), sign(groups=["staff"])
    # A server's first request also asks whether the index is restricted.
    remote.found("kelp", token)
    for query in ["when is kelp cut", "kelp quota", "AUTH-417", "AUTH-999", "kelp AUTH-417", "?"]:
        for mode in ["auto", "lexical", "dense", "hybrid"]:
            asked = {"query": query, "mode": mode, "explain": True, "filter": ["a!=b"]}
            asked |= {"vector": [1, 0, 2]} | ({"depth": 1} if "cut" in query else {})
            desk.relay.calls.clear()
            response = without_timings(remote.post("/v1/search", token, **asked))
            assert 1 <= len(desk.relay.calls) <= 3, asked
            assert response == without_timings(local.post("/v1/search", token, **asked))
            reasons |= {json.dumps(hit.get("because")) for hit in response["hits"]}
    assert all(rule in str(reasons) for rule in ["required", "named"])


def test_nothing_hidden_leaves_the_cluster(desk):
    desk.index([record | {"vector": [1, 2]} for record in RESTRICTED])
    queries = desk.write([{"id": "q", "text": "leave ZX-9041", "vector": [1, 2]}], "queries.jsonl")

    def documents_in_replies(*who):
        desk.relay.replies.clear()
        desk.run("search", "--queries", queries, "--format", "jsonl", *who)
        replies = str(desk.relay.replies)
        return [record["id"] for record in RESTRICTED if record["text"] in replies]

    assert documents_in_replies("--admin") == ["all", "hr", "ana"]
    assert documents_in_replies("--as", "user:bo") == ["all"]


def lose_a_shard(reply):
    reply["_shards"] |= {"total": 1, "successful": 1}


def fail_on_a_shard(reply):
    reply["_shards"] |= {"successful": 1, "failed": 1}


def time_out(reply):
    reply["timed_out"] = True


def be_rejected(reply):
    reply.clear()
    reply |= failure(429, "rejected_execution_exception")


@pytest.mark.parametrize("spoil", [lose_a_shard, fail_on_a_shard, time_out, be_rejected])
def test_a_partial_answer_is_asked_for_again_and_then_is_an_error(desk, spoil):
    def answer(call):
        status, reply = call.forward()
        spoil(reply["responses"][-1])
        return status, reply

    desk.index(OPEN).relay.meddle(is_search, answer, times=2)
    assert desk.found("leave") == ["leave", "sick"]
    desk.be_impatient()
    desk.relay.meddle(is_search, answer)
    assert "no complete answer" in desk.run("search", "leave", status=2)


def test_a_server_answers_503_while_its_cluster_does_not(desk):
    server = desk.index(OPEN).serve()
    desk.relay.meddle(is_search, lambda _: None)
    assert desk.name not in str(problem(server.post("/v1/search", query="leave"), 503, "again"))
    desk.relay.mend()
    assert server.found("leave") == ["leave", "sick"]


def overtake(desk, trip, *command):
    """Runs a command just before the next search's second or third round trip."""
    trips = []

    def answer(call):
        trips.append(call)
        if len(trips) == trip:
            desk.run(*command, "--index", desk.direct)
        return call.forward()

    desk.relay.meddle(is_search, answer)


def test_a_revocation_that_overtakes_a_search_holds_for_it(desk):
    overtake(desk.index(RESTRICTED), 3, "access", "hr", "--nobody")
    assert desk.found("leave", "--as", "group:hr") == ["all"]


def test_a_version_that_overtakes_a_search_is_not_shown_beside_the_one_before(desk):
    overtake(desk.index(LIBRARY[3:4]), 2, "index", desk.write(LIBRARY[4:], "new.jsonl"))
    assert desk.found("quota") == ["new"]


def test_an_edition_that_overtakes_a_search_is_not_mixed_with_the_one_before(desk):
    def edition(word):
        exception = {"id": "but", "text": f"Kelp near {word}."}
        return [{"id": "rule", "text": "Kelp, kelp is cut.", "requires": ["but"]}, exception]

    desk.index(edition("otters"))
    overtake(desk, 3, "index", desk.write(edition("seals"), "new.jsonl"))
    texts = [hit["text"] for hit in desk.json("search", "kelp")["hits"]]
    assert texts == ["Kelp, kelp is cut.", "Kelp near seals."]


def test_a_query_of_thousands_of_words_and_a_caller_in_thousands_of_groups(desk):
    desk.index(RESTRICTED).run("copy", desk.url, "local")
    query = " ".join(f"w{n}x AB-{n}" for n in range(1_200)) + " parental leave"
    groups = [flag for n in range(2_000) for flag in ["--as", f"group:{n or 'hr'}"]]
    flags = ["search", query, "--min-confidence", 0, *groups]
    hits = desk.json(*flags)["hits"]
    assert len(hits) == 2
    assert hits == desk.json(*flags, "--index", "local")["hits"]


def test_remembered_statistics_end_with_any_write(desk):
    def scores(*flags):
        hits = desk.json("search", "leave", "--mode=lexical", "--as=group:hr", *flags)["hits"]
        return [hit["score"] for hit in hits]

    desk.index(RESTRICTED)
    before = scores()
    desk.run("access", "ana", "--allow=group:hr")
    desk.run("copy", desk.url, "local")
    assert scores() == scores("--index=local")
    desk.run("access", "ana", "--nobody")
    assert scores() == before


def test_mcp_searches_and_fetches_and_a_revocation_holds(desk):
    async def talk(client):
        assert sorted(await found(client, "leave")) == ["all", "hr"]
        assert not (await client.call_tool("fetch", {"id": "hr"})).is_error
        desk.run("access", "hr", "--nobody")
        assert list(await found(client, "leave")) == ["all"]
        assert (await client.call_tool("fetch", {"id": "hr"})).is_error

    session(desk.index(RESTRICTED), talk, "--as=group:hr")
