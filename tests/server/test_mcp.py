"""`plait mcp`, through the official Python client, which also checks results against schemas."""

import asyncio
import json

import pytest
from mcp import Client, MCPError, StdioServerParameters
from serving import OPEN, RESTRICTED


def session(folder, talk, *flags, mode="auto"):
    command = StdioServerParameters(
        command=folder.binary, args=["mcp", *flags], cwd=folder.path, env=folder.environment
    )

    async def run():
        async with Client(command, mode=mode) as client:
            await talk(client)

    asyncio.run(run())


async def found(client, query):
    result = await client.call_tool("search", {"query": query})
    assert json.loads(result.content[0].text) == result.structured_content
    return {hit["document"]: hit for hit in result.structured_content["hits"]}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_both_tools_are_listed_and_called(folder, mode):
    async def talk(client):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert list(tools) == ["search", "fetch"]
        for tool in tools.values():
            assert tool.annotations.read_only_hint and tool.output_schema
            assert tool.input_schema["additionalProperties"] is False
            assert not {"as", "caller", "tenant", "admin"} & set(tool.input_schema["properties"])
        hits = await found(client, "leave")
        assert sorted(hits) == ["all", "hr"]
        for id in [hits["hr"]["id"], "hr"]:
            fetched = await client.call_tool("fetch", {"id": id})
            assert fetched.structured_content["text"] == RESTRICTED[1]["text"]
        nothing = await client.call_tool("search", {"query": "lasagne", "explain": True})
        assert not nothing.is_error and nothing.structured_content["outcome"] == "no_evidence"

    session(folder.index(RESTRICTED), talk, "--as=group:hr", mode=mode)


def test_the_caller_is_fixed_and_a_revocation_holds(folder):
    async def talk(client):
        for tool, arguments in [("search", {"query": "leave"}), ("fetch", {"id": "ana"})]:
            for name, value in [("as", ["user:ana"]), ("admin", True), ("tenant", "acme")]:
                refused = await client.call_tool(tool, arguments | {name: value})
                assert refused.is_error and name in refused.content[0].text
        forbidden = await client.call_tool("fetch", {"id": "ana"})
        assert forbidden.is_error and forbidden == await client.call_tool("fetch", {"id": "none"})
        with pytest.raises(MCPError, match="no tool"):
            await client.call_tool("delete", {"id": "hr"})
        assert "hr" in await found(client, "leave")
        folder.run("access", "hr", "--nobody")
        assert list(await found(client, "leave")) == ["all"]

    session(folder.index(RESTRICTED), talk, "--as=group:hr")


def test_an_argument_that_is_given_twice_is_refused(folder):
    """No client's dictionary can hold one, so these lines are written by hand."""
    process = folder.index(OPEN).start("mcp")

    def call(method, params):
        line = f'{{"jsonrpc": "2.0", "id": 1, "method": "{method}", "params": {params}}}'
        print(line, file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())["result"]

    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    call("initialize", json.dumps(hello))
    print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=process.stdin)
    search = '{"name": "search", "arguments": {"query": "leave", "filter": ["region=eu"]%s}}'
    refused = call("tools/call", search % ', "filter": []')
    assert refused["isError"] and '"filter" is given twice' in refused["content"][0]["text"]
    assert len(call("tools/call", search % "")["structuredContent"]["hits"]) == 1
    process.communicate()
    assert process.returncode == 0


def test_limits_and_the_log_apply(folder):
    async def talk(client):
        assert (await client.call_tool("search", {"query": "leave", "k": 3})).is_error
        assert len(await found(client, "leave")) == 2

    session(folder.index(OPEN), talk, "--max-k=2", "--log=log")
    assert json.loads(folder.run("questions", "log")) == {"text": "leave"}


def test_a_restricted_index_needs_a_caller_from_the_start(folder):
    assert "--as" in folder.index(RESTRICTED).run("mcp", status=2)
