"""`/v1/ask`, whole and streamed, with a scripted language model."""

import json
import threading
import time

import pytest
from serving import PATIENCE, RESTRICTED, SECRET, problem, sign

HR = sign(groups=["hr"])
QUESTION = {"query": "parental leave"}


def piece(text, finish=None):
    return f"data: {json.dumps({'choices': [{'delta': {'content': text}, 'finish_reason': finish}]})}\n\n"


END = piece("", "stop") + "data: [DONE]\n\n"


def events(response):
    assert response.headers["content-type"] == "text/event-stream"
    for line in response.iter_lines(chunk_size=None):
        if line.startswith(b"event: "):
            name = line.removeprefix(b"event: ").decode()
        elif line.startswith(b"data: "):
            yield name, json.loads(line.removeprefix(b"data: "))


@pytest.fixture
def model(stand_in):
    return stand_in(lambda _: [200, piece("Leave lasts "), piece("sixteen weeks [1]."), END])


@pytest.fixture
def server(folder, model):
    return folder.index(RESTRICTED).serve(
        "--llm", f"{model.url}/v1", "--llm-model=m", secret=SECRET
    )


def stream(server):
    return server.call("POST", "/v1/ask/stream", HR, json=QUESTION, stream=True)


def test_the_model_gets_only_what_the_token_may_read(server, model):
    answer = server.post("/v1/ask", HR, **QUESTION).json()
    assert (answer["answer"], answer["supported"]) == ("Leave lasts sixteen weeks [1].", True)
    assert answer["citations"][0]["source"]["document"] == "hr"
    assert server.post("/v1/ask", HR, query="ZX-9041").json()["outcome"] == "no_evidence"
    (sent,) = map(json.dumps, model.requests)
    assert "sixteen" in sent and not any(hidden in sent for hidden in ["ZX-9041", "Acme", HR])


def test_without_a_model_the_answer_is_quoted(keyed):
    (_, text), (name, answer) = events(stream(keyed))
    assert "sixteen weeks" in text["text"]
    assert (name, answer["answer"], answer["model"]) == ("answer", text["text"], None)


def test_text_arrives_while_the_model_writes_and_searches_go_on(server, model):
    go_on = threading.Event()

    def slowly(_):
        yield from [200, piece("Sixteen")]
        go_on.wait(PATIENCE)
        yield from [piece("\n\nevent: answer\ndata: {}\n\nweeks [1]."), END]

    model.reply = slowly
    streams = [events(stream(server)) for _ in range(12)]
    assert [next(it) for it in streams] == [("text", {"text": "Sixteen"})] * 12
    assert server.found("leave", HR) == ["all", "hr"]
    go_on.set()
    *texts, (name, answer) = streams[0]
    assert {name for name, _ in texts} == {"text"} and name == "answer"
    assert answer["answer"] == "Sixteen" + "".join(data["text"] for _, data in texts)


def test_a_client_that_leaves_stops_the_model(server, model):
    stopped = threading.Event()

    def endlessly(_):
        try:
            yield 200
            while True:
                yield piece("more ")
                time.sleep(0.05)
        finally:
            stopped.set()

    model.reply = endlessly
    with stream(server) as response:
        next(events(response))
    assert stopped.wait(PATIENCE)


def test_a_failing_model_is_a_problem_that_names_no_address(server, model):
    model.reply = lambda _: [401, {"error": {"message": "no such key"}}]
    for response in [server.post("/v1/ask", HR, **QUESTION), stream(server)]:
        assert "127.0.0.1" not in problem(response, 502)["detail"]
    assert "127.0.0.1" in server.errors.read_text()

    model.reply = lambda _: [200, piece("Sixteen")]
    text, (name, failure) = events(stream(server))
    assert (text, name, failure["status"]) == (("text", {"text": "Sixteen"}), "problem", 502)


def test_the_model_that_wrote_the_contexts_writes_those_of_new_documents(folder, stand_in):
    model = stand_in(lambda _: [200, piece("About otters."), END])
    llm = ["--llm", f"{model.url}/v1", "--llm-model"]
    text = "\n\n".join(f"Part {n}. " + "Kelp grows here. " * 50 for n in range(3))
    (folder.path / "old.txt").write_text(text)
    folder.run("index", "old.txt", "--model=none", "--contextualize", *llm, "writer")
    documents = [{"id": "new", "text": text.replace("Kelp", "Coral")}]

    model.requests.clear()
    other = folder.serve(*llm, "another")
    (warning,) = other.post("/v1/documents", documents=documents).json()["warnings"]
    assert "no context" in warning and "--" not in warning and model.requests == []
    assert "new" not in other.found("otters", k=20)

    same = folder.serve(*llm, "writer")
    assert same.post("/v1/documents", documents=documents).json()["warnings"] == []
    assert "new" in same.found("otters", k=20)
