"""The engines as processes, so that each has its own memory and threads."""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from .corpus import Corpus

ROOT = Path(__file__).resolve().parents[2]
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
DATA = TARGET / "search-benchmark"

PLAIT, QDRANT, LANCE, STACK, BM25S = "plait", "Qdrant Edge", "LanceDB", "tantivy + faiss", "bm25s"
MODULES = {QDRANT: "qdrant", LANCE: "lance", STACK: "tantivy_faiss", BM25S: "bm25"}
IN_MEMORY, BINDING = "the same, texts in memory", "plait from Python"
# These build nothing. Each has a module, and searches another engine's index.
GUESTS = {IN_MEMORY: ("texts_in_memory", STACK), BINDING: ("binding", PLAIT)}
HYBRID_PEERS = [QDRANT, LANCE, STACK]


@functools.cache
def build_plait() -> Path:
    """Builds the example `timed` and the command, and gives the command."""
    targets = ["--bin", "plait", "--example", "timed"]
    subprocess.run(["cargo", "build", "--release", *targets], cwd=ROOT, check=True)
    return TARGET / "release/plait"


@dataclass(frozen=True)
class Query:
    text: str
    vector: list[float] | None


class Engine:
    """One engine's process, and its index of `corpus` in the folder `label` beside that. plait
    uses at most `threads` threads, or with 0 as many as there are cores."""

    def __init__(self, name: str, corpus: Corpus, label: str = "indexes", threads: int = 0) -> None:
        self.name = name
        module, host = GUESTS.get(name, (MODULES.get(name, name), name))
        self.index = corpus.folder.parent / label / MODULES.get(host, host)
        self.place = {
            "index": str(self.index),
            "corpus": str(corpus.folder),
            "passages": corpus.size,
        }
        if name == PLAIT:
            command = [str(TARGET / "release/examples/timed")]
        else:
            command = [sys.executable, "-m", f"{__package__}.peers", module]
        # LanceDB would otherwise log a deprecation notice in every search.
        pipe, env = subprocess.PIPE, {**os.environ, "LANCEDB_LOG": "error"}
        if threads:
            env["RAYON_NUM_THREADS"] = str(threads)
        self.process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, text=True, cwd=ROOT, env=env
        )
        self.ask("wait")
        self.idle = self.megabytes("VmRSS")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def ask(self, do: str, **request: Any) -> dict[str, Any]:
        assert self.process.stdin and self.process.stdout
        print(json.dumps({"do": do, **request}), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        if not line:
            raise SystemExit(f"{self.name} stopped; its message is above")
        return dict(json.loads(line))

    def build(self, embed: bool = False) -> float:
        shutil.rmtree(self.index, ignore_errors=True)
        self.index.mkdir(parents=True)
        return float(self.ask("build", **self.place, embed=embed)["seconds"][0])

    def open(self) -> float:
        return float(self.ask("open", **self.place)["seconds"][0])

    def search(
        self,
        mode: str,
        principals: list[str],
        queries: list[Query],
        setting: Any = None,
        k: int = 10,
    ) -> tuple[list[float], list[list[int]]]:
        """Each search's seconds and rows."""
        asked = [vars(query) for query in queries]
        answer = self.ask(
            "search", mode=mode, k=k, principals=principals, queries=asked, setting=setting
        )
        return answer["seconds"], answer["rows"]

    def peak_megabytes(self) -> float:
        """The most memory that it has held, mapped files included, beyond what it took to start."""
        return self.megabytes("VmHWM") - self.idle

    def disk_megabytes(self) -> float:
        return sum(path.stat().st_blocks for path in self.index.rglob("*")) * 512 / 1e6

    def megabytes(self, field: str) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) * 1024 / 1e6
