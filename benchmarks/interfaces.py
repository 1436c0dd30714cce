"""plait's five interfaces, each as a process that takes the calls of `operations.py`.

Run as a module, this is the process for Python.
"""

import http.client
import json
import os
import re
import secrets
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from time import perf_counter
from typing import Any, ClassVar, NamedTuple

READER = "group:staff"
HTTP_BATCH = 5000

# What to `do`, and its arguments by the names that HTTP gives them.
Call = dict[str, Any]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class Interface:
    """One that keeps its process until it is closed. Its peak memory includes mapped files."""

    name: ClassVar[str]
    only: ClassVar[set[str] | None] = None

    def __init__(self, release: Path, index: str, model: str) -> None:
        self.release, self.plait, self.index, self.model = release, release / "plait", index, model
        self.environment = os.environ | {"PLAIT_INDEX": index}

    @classmethod
    def offers(cls, operation: str) -> bool:
        return cls.only is None or operation in cls.only

    def start(self) -> None:
        raise NotImplementedError

    def call(self, do: str, **arguments: Any) -> float:
        """Gives the seconds. A call that fails ends the benchmark."""
        raise NotImplementedError

    def measure(self, call: Call) -> Cost:
        if call["do"] == "start":
            self.close()
            started = perf_counter()
            self.start()
            self.call(**call | {"do": "search"})
            seconds = perf_counter() - started
        else:
            seconds = self.call(**call)
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return Cost(seconds, int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) * 1024 / 1e6)

    def spawn(self, *command: str | Path) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=self.environment)

    def send(self, message: object) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def receive(self) -> bytes:
        assert self.process.stdout
        return self.process.stdout.readline() or sys.exit(f"{self.name} stopped; see above")

    def close(self) -> None:
        self.process.communicate()


class Rust(Interface):
    name = "Rust"

    def start(self) -> None:
        self.spawn(self.release / "examples/operate", self.index, self.model)

    def call(self, do: str, **arguments: Any) -> float:
        self.send({"do": do, **arguments})
        return float(self.receive())


class Python(Rust):
    name = "Python"

    def start(self) -> None:
        self.spawn(sys.executable, "-m", __spec__.name, self.index, self.model)


class Command(Interface):
    """A new process for each call."""

    name = "command"

    def start(self) -> None:
        pass

    def close(self) -> None:
        pass

    def drop(self, *indexes: str) -> None:
        for index in indexes:
            subprocess.run([self.plait, "drop", "--index", index], capture_output=True, check=False)

    def words(self, do: str, **given: Any) -> list[str]:
        who = ["--as", READER]
        match do:
            case "start" | "search" | "ask":
                query, words = given.pop("query"), ["ask" if do == "ask" else "search", *who]
                for name, value in given.items():
                    words.append("-k" if name == "k" else f"--{name.replace('_', '-')}")
                    words += [] if value is True else value if name == "filter" else [str(value)]
                return [*words, "--", query]
            case "load" | "sync" | "add":
                return ["index", given.get("path", "-"), "--model", self.model, "--allow", READER]
            case "get" | "eval" | "tune":
                return [do, *given.values(), *who]
            case "access":
                readers = [f"--allow={reader}" for reader in given["allow"]]
                return [do, *given["ids"], *(readers or ["--nobody"])]
            case "copy":
                return [do, self.index, given["to"]]
            case "embed":
                return [do, given["path"], "--model", given["model"]]
        return [do, *given.get("ids", []), *given.get("runs", [])]

    def measure(self, call: Call) -> Cost:
        records = "".join(f"{json.dumps(record)}\n" for record in call.get("documents", []))
        with tempfile.NamedTemporaryFile("r") as peak, tempfile.TemporaryFile() as output:
            # A child of this process would count this process's memory as its own.
            timed = ["time", "--quiet", "--format=%M", f"--output={peak.name}", str(self.plait)]
            command, started = [*timed, *self.words(**call)], perf_counter()
            done = subprocess.run(
                command,
                input=records.encode(),
                stdout=output,
                stderr=subprocess.PIPE,
                env=self.environment,
                check=False,
            )
            seconds = perf_counter() - started
            # A search that finds no evidence has done its work all the same.
            if done.returncode not in (0, int("query" in call)):
                sys.exit(f"plait {call['do']} failed: {done.stderr.decode()}")
            return Cost(seconds, int(peak.read()) * 1024 / 1e6)


class Http(Interface):
    name = "HTTP"
    only: ClassVar = {"start", "search", "ask", "get", "load", "add", "access", "delete"}
    token = ""

    def start(self) -> None:
        if not self.token:
            self.environment["PLAIT_JWT_SECRET"] = secrets.token_hex(32)
            sign = [str(self.plait), "token", "--as", "user:ana", "--as", READER, "--write"]
            self.token = subprocess.check_output(sign, env=self.environment, text=True).strip()
        flags = ["--listen=127.0.0.1:0", "--create", f"--model={self.model}", "--max-k=10000"]
        self.spawn(self.plait, "serve", "--json", *flags)
        self.connection = http.client.HTTPConnection(json.loads(self.receive())["url"][7:])

    def close(self) -> None:
        self.connection.close()
        self.process.terminate()
        super().close()

    def call(self, do: str, **arguments: Any) -> float:
        if do == "get":
            return self.request("GET", f"documents?id={arguments['id']}", None)
        if do == "load":
            with open(arguments["path"]) as lines:
                batches = iter(lambda: ",".join(islice(lines, HTTP_BATCH)), "")
                bodies = (f'{{"documents": [{batch}]}}' for batch in batches)
                return sum(self.request("POST", "documents", body) for body in bodies)
        path = {"add": "documents", "access": "documents/access", "delete": "documents/delete"}
        return self.request("POST", path.get(do, do), json.dumps(arguments))

    def request(self, method: str, path: str, body: str | None) -> float:
        headers = {"authorization": f"Bearer {self.token}", "content-type": "application/json"}
        started = perf_counter()
        self.connection.request(method, f"/v1/{path}", body and body.encode(), headers)
        reply = self.connection.getresponse()
        text = reply.read()
        return perf_counter() - started if reply.status == 200 else sys.exit(text.decode())


class Mcp(Interface):
    name = "MCP"
    only: ClassVar = {"start", "search", "get"}

    def start(self) -> None:
        self.spawn(self.plait, "mcp", "--as", READER, "--max-k=10000")
        client = {"clientInfo": {"name": "benchmark", "version": "1"}, "capabilities": {}}
        self.request("initialize", protocolVersion="2025-06-18", **client)
        self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def call(self, do: str, **arguments: Any) -> float:
        return self.request("tools/call", name="fetch" if do == "get" else do, arguments=arguments)

    def request(self, method: str, **parameters: Any) -> float:
        message = {"jsonrpc": "2.0", "id": secrets.token_hex(4), "method": method}
        started = perf_counter()
        self.send(message | {"params": parameters})
        line = self.receive()
        seconds, reply = perf_counter() - started, json.loads(line)
        is_error = "error" in reply or reply["result"].get("isError")
        return sys.exit(line.decode()) if is_error else seconds


INTERFACES: dict[str, type[Interface]] = {it.name: it for it in (Rust, Command, Http, Mcp, Python)}


def serve_python(location: str, model: str) -> None:
    import plait

    index, caller = plait.Index(location, model, access="restricted"), plait.Caller([READER])

    def records(path: str) -> Iterator[dict[str, Any]]:
        with open(path) as lines:
            yield from map(json.loads, lines)

    def fuse(runs: list[str], to: str) -> None:
        """The package fuses one question's lists, so reading and writing the runs is Python's."""
        lists: dict[str, dict[str, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
        for run in runs:
            for question, _, id, _, score, _ in map(str.split, Path(run).read_text().splitlines()):
                lists[question][run][id] = float(score)
        with open(to, "w") as out:
            for question, rankings in lists.items():
                fused = enumerate(plait.fuse(rankings.values()), 1)
                out.writelines(
                    f"{question} Q0 {id} {n} {score} plait\n" for n, (id, score) in fused
                )

    def add_path(path: str) -> object:
        return index.add_path(path, allow=READER, strict=True, progress=False)

    calls: dict[str, Any] = {
        "search": lambda query, **options: index.search(query, caller=caller, **options),
        "ask": lambda query: index.ask(query, caller=caller),
        "get": lambda id: index.get(id, caller=caller) or sys.exit(f"{id} is missing"),
        "load": add_path,
        "sync": add_path,
        "add": lambda documents: index.add(documents, progress=False),
        "delete": lambda ids: index.delete(ids) and sys.exit("ids are missing"),
        "access": lambda ids, allow: index.set_access(ids, allow) and sys.exit("ids are missing"),
        "info": index.info,
        "check": index.check,
        "compact": index.compact,
        "copy": lambda to: index.copy_to(to, progress=False),
        "eval": lambda path: index.evaluate(path, caller=caller, progress=False),
        "tune": lambda path: index.tune(path, caller=caller),
        "fuse": fuse,
        "embed": lambda path, model: plait.embed([it["text"] for it in records(path)], model=model),
    }
    for call in map(json.loads, sys.stdin):
        started = perf_counter()
        calls[call.pop("do")](**call)
        print(perf_counter() - started, flush=True)
    index.close()


if __name__ == "__main__":
    serve_python(*sys.argv[1:])
