"""Measures what HTTP adds to a search, and how `plait serve` bears 64 clients during writes. It
uses the passages of the search benchmark, which the first run prepares. Linux only.

    pip install numpy
    python -m benchmarks.server
"""

import argparse
import asyncio
import json
import os
import random
import re
import secrets
import socket
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from .search.corpus import (
    EVERYONE,
    REAL_PASSAGES,
    Corpus,
    lines,
    prepare,
    read_vectors,
    write_lines,
)
from .search.engines import DATA, PLAIT, TARGET, Engine, Query, build_plait

READERS = f"group:{EVERYONE}"
CLIENTS = 64
TURN, TURNS, WARM_UP = 50, 20, 4
BATCH = 16
# The settings that the library is timed with.
SETTINGS = {"k": 10, "depth": 100}
LENGTH = re.compile(rb"content-length: (\d+)")


class Server:
    """`plait serve` with a shared secret, and requests to it as bytes."""

    def __init__(self, plait: Path, index: Path) -> None:
        env = os.environ | {"PLAIT_JWT_SECRET": secrets.token_hex(32), "PLAIT_INDEX": str(index)}
        who = ["--as", "user:ana", "--as", READERS, "--write"]
        self.token = subprocess.check_output([plait, "token", *who], env=env, text=True).strip()
        command = [str(plait), "serve", "--listen", "127.0.0.1:0", "--json"]
        self.process = subprocess.Popen(command, env=env, stdout=subprocess.PIPE)
        assert self.process.stdout
        port = json.loads(self.process.stdout.readline())["url"].rsplit(":", 1)[1]
        self.address = ("127.0.0.1", int(port))

    def request(self, path: str, **fields: Any) -> bytes:
        body = json.dumps(fields).encode()
        head = (
            f"POST {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {self.token}\r\n"
            f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n"
        )
        return head.encode() + body

    def megabytes(self, kind: str) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(rf"{kind}:\s+(\d+)", status)[0]) * 1024 / 1e6


def exchange(connection: socket.socket, request: bytes) -> tuple[float, Any]:
    """The seconds from the first byte sent to the last received, and the reply."""
    started = time.perf_counter()
    connection.sendall(request)
    head, _, body = connection.recv(1 << 16).partition(b"\r\n\r\n")
    length = int(LENGTH.findall(head)[0])
    while len(body) < length:
        body += connection.recv(1 << 16)
    return time.perf_counter() - started, json.loads(body)


def overhead(server: Server, library: Engine, mode: str, queries: list[Query]) -> str:
    """Asks the library and the server the same queries, taking turns to go first."""
    settings = SETTINGS | {"mode": mode, "fusion": "rrf"}
    rows: list[tuple[float, float, float]] = []
    with socket.create_connection(server.address) as connection:
        for turn in range(WARM_UP + TURNS):
            asked = queries[turn * TURN : (turn + 1) * TURN]
            requests = [
                server.request("/v1/search", query=it.text, vector=it.vector, **settings)
                for it in asked
            ]
            first = library.search(mode, [READERS], asked) if turn % 2 else None
            replies = [exchange(connection, request) for request in requests]
            seconds, hits = first or library.search(mode, [READERS], asked)
            if hits != [[int(hit["document"]) for hit in it["hits"]] for _, it in replies]:
                raise SystemExit("the server's hits differ from the library's")
            if turn >= WARM_UP:
                rows += [
                    (direct * 1e3, http * 1e3, reply["timings_ms"]["total"])
                    for direct, (http, reply) in zip(seconds, replies, strict=True)
                ]
    direct, http, inside = np.array(rows).T
    columns = [direct, http, http - direct, http - inside]
    return " | ".join(f"{np.median(column):.3f}" for column in columns)


@dataclass
class Tally:
    seconds: list[float] = field(default_factory=list)
    statuses: Counter[int] = field(default_factory=Counter)

    def errors(self) -> int:
        return self.statuses.total() - self.statuses[200]


async def client(server: Server, requests: Iterator[bytes], until: float, tally: Tally) -> None:
    """Sends each request as soon as the last is answered. A broken connection ends the run."""
    reader, writer = await asyncio.open_connection(*server.address)
    while (started := time.perf_counter()) < until:
        writer.write(next(requests))
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(LENGTH.findall(head)[0]))
        tally.seconds.append(time.perf_counter() - started)
        tally.statuses[int(head.split()[1])] += 1
    writer.close()


def writes(server: Server, texts: list[str]) -> Iterator[bytes]:
    """Hides documents, deletes them, and adds them again with a text that the model must embed."""
    draw = random.Random(0)
    while True:
        ids = [str(row) for row in draw.sample(range(len(texts)), BATCH)]
        yield server.request("/v1/documents/access", ids=ids, allow=[])
        yield server.request("/v1/documents/delete", ids=ids[: BATCH // 2])
        edited = [f"{draw.choice(texts)} {draw.random()}" for _ in ids]
        documents = [
            {"id": id, "text": text, "allow": [READERS]}
            for id, text in zip(ids, edited, strict=True)
        ]
        yield server.request("/v1/documents", documents=documents)


async def load(
    server: Server, asked: list[bytes], seconds: float, edits: list[Iterator[bytes]]
) -> int:
    """Prints a row of the table, and gives the number of errors."""
    searches, written, requests = Tally(), Tally(), cycle(asked)
    until = time.perf_counter() + seconds
    clients = asyncio.gather(
        *(client(server, requests, until, searches) for _ in range(CLIENTS)),
        *(client(server, it, until, written) for it in edits),
    )
    memory = []
    while not clients.done():
        memory.append(server.megabytes("RssAnon"))
        await asyncio.wait([clients], timeout=seconds / 100)
    await clients
    p50, p99 = np.percentile(searches.seconds, [50, 99]) * 1e3
    quarters = ", ".join(f"{median(part):.0f}" for part in np.array_split(memory, 4))
    errors = searches.errors() + written.errors()
    print(
        f"| {seconds:.0f} s | {len(written.seconds) / seconds:.1f} "
        f"| {len(searches.seconds) / seconds:.0f} | {p50:.0f} | {p99:.0f} | {errors} | {quarters} |"
    )
    return errors


def measure(server: Server, library: Engine, texts: list[str], seconds: float) -> int:
    questions = lines(DATA / "queries.txt")
    vectors = read_vectors(DATA / "queries.f32").tolist()
    bare = [Query(text, None) for text in questions]
    print("| median, ms | library | over HTTP | added | outside `timings_ms.total` |")
    print("|---|---|---|---|---|")
    for name, mode, queries in [
        ("lexical", "lexical", bare),
        ("hybrid, vector given", "hybrid", list(map(Query, questions, vectors))),
        ("hybrid, from text", "hybrid", bare[::-1]),
    ]:
        print(f"| {name} | {overhead(server, library, mode, queries)} |")

    print("\n| run | writes/s | searches/s | p50, ms | p99, ms | errors | MB, by quarter |")
    print("|---|---|---|---|---|---|---|")
    asked = [server.request("/v1/search", query=text) for text in questions]
    errors = asyncio.run(load(server, asked, seconds / 4, []))
    errors += asyncio.run(load(server, asked, seconds, [writes(server, texts)]))
    print(f"\nPeak with mapped files: {server.megabytes('VmHWM'):.0f} MB")
    return errors


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--passages", type=int, default=REAL_PASSAGES)
    parser.add_argument("--seconds", type=float, default=40, help="of searching during writes")
    options = parser.parse_args()
    plait = build_plait()
    prepare(DATA, plait)

    with tempfile.TemporaryDirectory(dir=TARGET) as scratch:
        folder = Path(scratch, "corpus")
        folder.mkdir()
        (folder / "passages.txt").symlink_to(DATA / "passages.txt")
        (folder / "vectors.f32").symlink_to(DATA / "passages.f32")
        write_lines(folder / "readers.txt", [READERS] * options.passages)
        with Engine(PLAIT, Corpus(folder, options.passages)) as library:
            library.build()
            library.open()
            server = Server(plait, library.index)
            try:
                texts = lines(folder / "passages.txt")[: options.passages]
                errors = measure(server, library, texts, options.seconds)
            finally:
                server.process.terminate()
                server.process.wait()
    if errors:
        raise SystemExit(f"{errors} requests failed")


if __name__ == "__main__":
    main()
