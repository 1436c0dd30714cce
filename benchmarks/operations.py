"""Times every operation through every interface that offers it, at two sizes. Linux only.

    cargo build --release --bins --examples && pip install .
    python -m benchmarks.operations [FOLDER | CLUSTER_URL] [--documents N]

The documents are random stretches of Python's standard library, with random vectors. The status is
1 if an operation's time or memory grows much faster than its input.
"""

import argparse
import json
import random
import re
import secrets
import shutil
import sysconfig
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from statistics import median

import numpy as np

from .interfaces import INTERFACES, READER, Call, Command, Cost, Interface
from .runs import write_runs
from .search.corpus import DIMENSION, MODEL, PASSAGE_WORDS, write_lines
from .search.engines import TARGET

QUESTIONS = 20
GROWTH = 10
# Noise and the processor's caches can double a ratio.
MAX_GROWTH = 2.5 * GROWTH
# Files that are newer than this are always read again.
SETTLING_SECONDS = 2

Rows = Iterator[tuple[str, list[Call]]]
# By operation and interface: the cost at each size.
Table = dict[str, dict[str, list[Cost]]]


class Inputs:
    """The files of one size. All but the questions grow with it."""

    def __init__(self, folder: Path, words: list[str], size: int) -> None:
        self.folder, self.words, self.size = folder, words, size
        self.draw = random.Random(size)
        self.texts = [self.stretch(PASSAGE_WORDS) for _ in range(size)]
        self.queries = [" ".join(self.draw.sample(text.split(), 6)) for text in self.texts]
        folder.mkdir()
        vectors = np.random.default_rng(size).integers(-99, 100, (size, DIMENSION))
        self.write(
            "records", [self.record(n) | {"vector": vectors[n].tolist()} for n in range(size)]
        )
        self.write("texts", [{"id": n, "text": self.texts[n]} for n in range(size // 500 + 1)])
        asked = [{"text": self.queries[n], "relevant": [str(n)]} for n in range(QUESTIONS)]
        self.write("questions", asked)
        write_runs(folder, questions=max(1, size // 100), depth=100)
        for number, text in enumerate(self.texts):
            self.file(number).parent.mkdir(parents=True, exist_ok=True)
            self.file(number).write_text(text)
        time.sleep(SETTLING_SECONDS)

    def stretch(self, length: int) -> str:
        start = self.draw.randrange(len(self.words) - length)
        return " ".join(self.words[start : start + length])

    def record(self, number: int) -> dict[str, object]:
        """Every tenth is for other readers, and every tenth is one of a series' ten versions."""
        allow = [f"user:{number % 97}", "group:board" if number % 10 == 9 else READER]
        version = {"series": f"s{number // 100}", "effective_from": f"201{number // 10 % 10}-01-01"}
        fields = {"text": self.texts[number], "allow": allow, "year": 2000 + number % 25}
        return {"id": str(number), **fields, **(version if number % 10 == 8 else {})}

    def write(self, name: str, records: Iterable[object]) -> None:
        write_lines(Path(self.path(name)), map(json.dumps, records))

    def path(self, name: str) -> str:
        return str(self.folder / f"{name}.jsonl")

    def file(self, number: int) -> Path:
        return self.folder / "drive" / str(number * 10 // self.size) / f"{number}.md"


def on_records(inputs: Inputs, copy: str, repeats: int) -> Rows:
    def searches(count: int = repeats, do: str = "search", **options: object) -> list[Call]:
        return [{"do": do, "query": query, **options} for query in inputs.queries[:count]]

    ids, few = [str(10 * number) for number in range(repeats)], min(3, repeats)
    tenth = [str(number) for number in range(1, inputs.size, 10)]
    yield "index records", [{"do": "load", "path": inputs.path("records")}]
    yield "start and search", searches(few, "start")
    yield "search", searches()
    yield "search, filtered", searches(filter=["year>=2020"])
    yield "search, as of a date", searches(as_of="2015-06-01")
    yield "search, explained", searches(explain=True)
    yield "search, reranked", searches(few, rerank=True)
    yield "search, k of 10,000", searches(few, k=10_000)
    yield "ask", searches(few, "ask")
    yield "get", [{"do": "get", "id": id} for id in ids]
    yield f"eval, {QUESTIONS} questions", [{"do": "eval", "path": inputs.path("questions")}]
    yield f"tune, {QUESTIONS} questions", [{"do": "tune", "path": inputs.path("questions")}]
    edits = [{"id": id, "text": inputs.stretch(PASSAGE_WORDS), "allow": [READER]} for id in ids]
    yield "upsert one", [{"do": "add", "documents": [record]} for record in edits]
    yield "access, one", [{"do": "access", "ids": [id], "allow": []} for id in ids]
    yield "delete one", [{"do": "delete", "ids": [id]} for id in ids]
    yield "access, a tenth", [{"do": "access", "ids": tenth, "allow": []}]
    yield "delete a tenth", [{"do": "delete", "ids": tenth}]
    yield "info", [{"do": "info"}] * few
    yield "check", [{"do": "check"}]
    yield "compact", [{"do": "compact"}]
    yield "copy", [{"do": "copy", "to": copy}]
    if "://" not in copy:
        runs = [str(inputs.folder / name) for name in ("a.trec", "b.trec")]
        yield "fuse", [{"do": "fuse", "runs": runs, "to": str(inputs.folder / "fused.trec")}] * few
        yield "embed", [{"do": "embed", "path": inputs.path("texts"), "model": MODEL}]


def on_files(inputs: Inputs) -> Rows:
    sync: Call = {"do": "sync", "path": str(inputs.folder / "drive")}
    yield "sync, all new", [sync]
    yield "sync, unchanged", [sync]
    inputs.file(0).write_text(inputs.stretch(PASSAGE_WORDS))
    yield "sync, one changed", [sync]
    last, away = inputs.file(inputs.size - 1).parent, inputs.folder / "away"
    last.rename(away)
    yield "sync, a tenth deleted", [sync]
    away.rename(last)


def measure(interface: Interface, rows: Rows, table: Table, without: list[str]) -> None:
    """Each row has a new process, so that the peak memory is its own."""
    for name, calls in rows:
        if interface.offers(calls[0]["do"]) and name not in without:
            interface.start()
            with closing(interface):
                seconds, megabytes = zip(*map(interface.measure, calls), strict=True)
            table[name][interface.name].append(Cost(median(seconds), max(megabytes)))


def report(table: Table, names: list[str]) -> list[str]:
    """Prints the table, and gives the operations that grew too fast."""

    def cell(small: Cost, large: Cost) -> str:
        took = 1e3 * large.seconds
        spent = f"{took:,.0f}" if took >= 10 else f"{took:.2g}"
        slower, larger = (after / before for before, after in zip(small, large, strict=True))
        return f"{spent} ({slower:.1f}x); {large.megabytes:.0f} ({larger:.1f}x)"

    print("| ms (growth); peak MB (growth) |", " | ".join(names), "|")
    print("|---" + "|--:" * len(names) + "|")
    for operation, costs in table.items():
        print(
            f"| {operation} |", " | ".join(cell(*costs[n]) if costs[n] else "" for n in names), "|"
        )
    return [
        f"{operation} ({name})"
        for operation, costs in table.items()
        for name, sizes in costs.items()
        if any(after > MAX_GROWTH * before for before, after in zip(*sizes, strict=True))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("place", nargs="?", default=str(TARGET), help="where the indexes are made")
    parser.add_argument("--documents", type=int, default=5000, help="of the smaller input")
    parser.add_argument("--repeats", type=int, default=9, help="of each quick call")
    parser.add_argument("--release", type=Path, default=TARGET / "release")
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    parser.add_argument("--without", nargs="+", default=[], metavar="ROW", help="such as compact")
    given = parser.parse_args()
    if given.documents < max(100, 10 * given.repeats):
        parser.error("give at least 100 documents, and ten for each repeat")

    sources = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    words = re.findall(r"\S*\w\S*", " ".join(path.read_text(errors="ignore") for path in sources))
    table: Table = defaultdict(lambda: defaultdict(list))
    index = f"{given.place.rstrip('/')}/operations-{secrets.token_hex(4)}"
    copy = f"{index}-copy"
    with tempfile.TemporaryDirectory() as scratch:
        command = Command(given.release, index, MODEL)
        for size in (given.documents, GROWTH * given.documents):
            inputs = Inputs(Path(scratch, str(size)), words, size)
            for kind in map(INTERFACES.__getitem__, given.interfaces):
                try:
                    if not kind.offers("load"):
                        command.measure({"do": "load", "path": inputs.path("records")})
                    rows = on_records(inputs, copy, given.repeats)
                    measure(kind(given.release, index, MODEL), rows, table, given.without)
                    command.drop(index)
                    # With a model, a sync would only time that model.
                    if kind.offers("sync"):
                        rows = on_files(inputs)
                        measure(kind(given.release, index, "none"), rows, table, given.without)
                finally:
                    command.drop(index, copy)
            shutil.rmtree(inputs.folder)
    print(f"{GROWTH * given.documents:,} documents, and the growth from {given.documents:,}\n")
    if too_fast := report(table, given.interfaces):
        raise SystemExit(f"grew faster than the input: {', '.join(too_fast)}")


if __name__ == "__main__":
    main()
