"""Serves one peer as `crates/plait-search/examples/timed.rs` serves plait: one JSON request a line
in, one answer a line out."""

import dataclasses
import functools
import importlib
import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..corpus import EVERYONE, Batch, Corpus, Floats
from . import Hits, Peer

T = TypeVar("T")


@functools.cache
def embedder(workers: int) -> Callable[[list[str]], Floats]:
    """ONNX Runtime in int8, with its threads shared between `workers` texts at a time."""
    # Imported late, so that it is no part of a peer's memory.
    from ...embedding import MODELS, Onnx, export

    model = MODELS["minilm"]
    onnx = Onnx(export(model)["int8"], model, 1, workers, os.cpu_count() or 1)

    def embed(texts: list[str]) -> Floats:
        sums = onnx.call(texts)
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))

    return embed


class Server:
    def __init__(self, kind: type[Peer]) -> None:
        self.kind = kind
        self.seconds: list[float] = []

    def timed(self, call: Callable[..., T], *arguments: Any) -> T:
        start = time.perf_counter()
        result = call(*arguments)
        self.seconds.append(time.perf_counter() - start)
        return result

    def answer(self, do: str, **request: Any) -> dict[str, Any]:
        self.seconds = []
        return {"rows": getattr(self, do)(**request), "seconds": self.seconds}

    def wait(self) -> None:
        pass

    def build(self, index: str, corpus: str, passages: int, embed: bool) -> None:
        batches: Iterator[Batch] = Corpus(Path(corpus), passages).batches()
        if embed:
            vectors = embedder(os.cpu_count() or 1)
            batches = (dataclasses.replace(b, vectors=vectors(b.texts)) for b in batches)
        self.timed(self.kind.build, Path(index), batches, passages)

    def open(self, index: str, corpus: str, passages: int) -> None:
        self.peer = self.timed(self.kind, Path(index), Corpus(Path(corpus), passages))

    def ladders(self, principals: list[str]) -> Any:
        return self.peer.ladders(filtering(principals))

    def search(
        self, mode: str, k: int, principals: list[str], queries: list[Any], setting: Any
    ) -> list[list[int]]:
        principal = filtering(principals)

        def search(text: str, vector: Floats | None) -> Hits:
            if vector is None and mode != "lexical":
                vector = embedder(1)([text])[0]
            words = None if mode == "dense" else text
            return self.peer.search(words, vector, principal, k, setting)

        found = []
        for query in queries:
            vector = np.array(query["vector"], dtype=np.float32) if query["vector"] else None
            found.append([row for row, _ in self.timed(search, query["text"], vector)])
        return found


def filtering(principals: list[str]) -> str | None:
    (principal,) = principals
    return None if principal == EVERYONE else principal


def main() -> None:
    answers, sys.stdout = sys.stdout, sys.stderr
    server = Server(importlib.import_module(f".{sys.argv[1]}", __package__).Engine)
    for line in sys.stdin:
        print(json.dumps(server.answer(**json.loads(line))), file=answers, flush=True)


if __name__ == "__main__":
    main()
