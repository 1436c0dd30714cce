"""The timed searches. Engines take turns, and none is asked a query twice while it is timed."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from .corpus import EVERYONE, GROUPS, REAL_PASSAGES, SHARES, Corpus, lines, read_vectors
from .engines import BINDING, BM25S, IN_MEMORY, PLAIT, STACK, Engine, Query
from .recall import ENOUGH, Truth

AUTO, ONE_THREAD = "plait, auto", "plait, one thread"
QUERIES = 300
# Past the real passages, where some peers are slow.
FEWER_QUERIES = 100
WARM_UP = TURN = 50
# Before any race, so that each engine has its files in memory.
PRACTICE_QUERIES, PRACTICE_SECONDS = 2_000, 3
CALLERS = 10_000
WRITES = 50

# For each measurement, for each engine, its numbers by name.
Figures = dict[str, dict[str, dict[str, Any]]]


@dataclass(frozen=True)
class Entrant:
    engine: Engine
    mode: str
    setting: Any = None


def summary(seconds: list[float]) -> dict[str, Any]:
    p50, p95 = np.percentile(seconds, [50, 95]) * 1000
    return {"mean": mean(seconds) * 1000, "p50": p50, "p95": p95}


def fastest_peer(figures: dict[str, dict[str, Any]], number: str = "mean") -> str | None:
    """Of those with enough recall, where recall was measured."""
    peers = [
        name
        for name, numbers in figures.items()
        if name not in (PLAIT, AUTO, ONE_THREAD, BINDING)
        and numbers.get("recall", 1) >= ENOUGH - 1e-9
    ]
    return min(peers, key=lambda name: figures[name][number], default=None)


class Races:
    def __init__(self, data: Path, corpus: Corpus) -> None:
        texts, vectors = lines(data / "queries.txt"), read_vectors(data / "queries.f32")
        self.unused: Iterator[Query] = map(Query, texts, vectors.tolist())
        self.identifiers = (Query(text, None) for text in lines(data / "identifiers.txt"))
        count = QUERIES if corpus.size <= REAL_PASSAGES else FEWER_QUERIES
        self.truths = {
            share: Truth(corpus, principal, self.take(count)) for share, principal in SHARES.items()
        }
        self.corpus, self.practice = corpus, self.take(PRACTICE_QUERIES)
        self.figures: Figures = {}

    def take(self, count: int, vectors: bool = True) -> list[Query]:
        taken = list(islice(self.unused, count))
        if len(taken) < count:
            raise SystemExit("the corpus has too few queries; lower QUERIES")
        return taken if vectors else [Query(query.text, None) for query in taken]

    def race(
        self, name: str, share: str, entrants: dict[str, Entrant], queries: list[Query]
    ) -> None:
        """The first turn is a warm-up. After it, no two neighbours get the same queries: some share
        files, and the second would find in the processor's cache what the first had read."""
        warm_up, *turns = (queries[start : start + TURN] for start in range(0, len(queries), TURN))
        seconds: dict[str, list[float]] = {label: [] for label in entrants}
        for lap in range(len(turns) + 1):
            for place, (label, it) in enumerate(entrants.items()):
                turn = turns[(lap - place) % len(turns)] if lap else warm_up
                times, found = it.engine.search(it.mode, [SHARES[share]], turn, it.setting)
                self.truths[share].check_visible(label, found)
                seconds[label] += times if lap else []
        figures = {label: summary(times) for label, times in seconds.items()}
        self.figures[f"{name} {share}"] = figures
        print(name, share, {label: f"{it['mean']:.3f} ms" for label, it in figures.items()})

    def practise(self, entrants: dict[str, Entrant]) -> None:
        for it in entrants.values():
            spent = 0.0
            for start in range(0, len(self.practice), TURN):
                if spent < PRACTICE_SECONDS:
                    turn = self.practice[start : start + TURN]
                    spent += sum(it.engine.search(it.mode, [EVERYONE], turn, it.setting)[0])

    def hybrid(self, engines: dict[str, Engine], settings: dict[str, dict[str, Any]]) -> None:
        for share, truth in self.truths.items():
            entrants = {
                label: Entrant(
                    engine, "auto" if label == AUTO else "hybrid", settings[label][share]
                )
                for label, engine in engines.items()
                if label != BM25S
            }
            if share == "100%":
                self.practise(entrants)
            self.race("hybrid", share, entrants, self.take(WARM_UP) + truth.queries)
            for label, it in entrants.items():
                recall = mean(truth.measure(it.engine, it.setting, slice(None))[1])
                self.figures[f"hybrid {share}"][label] |= {"recall": recall, "setting": it.setting}

    def from_text(self, engines: dict[str, Engine]) -> None:
        for share in SHARES:
            hybrid = self.figures[f"hybrid {share}"]
            labels = [label for label in (PLAIT, fastest_peer(hybrid)) if label]
            entrants = {it: Entrant(engines[it], "hybrid", hybrid[it]["setting"]) for it in labels}
            self.race("text", share, entrants, self.take(WARM_UP + QUERIES, vectors=False))

    def lexical(self, engines: dict[str, Engine]) -> None:
        entrants = {
            it: Entrant(engines[it], "lexical")
            for it in (PLAIT, BINDING, STACK, IN_MEMORY, BM25S)
            if it in engines
        }
        for share in SHARES:
            self.race("lexical", share, entrants, self.take(WARM_UP + QUERIES, vectors=False))
        identifiers = list(islice(self.identifiers, WARM_UP + QUERIES))
        self.race("lookup", "100%", {PLAIT: Entrant(engines[PLAIT], "auto")}, identifiers)

    def callers(self, reader: Engine, writer: Engine) -> None:
        """Callers who are each in five groups, and writes from another process."""
        draw = random.Random(0)
        seconds: dict[str, list[float]] = {"first": [], "warm": [], "written": [], "upsert": []}
        for turn, user in enumerate(draw.sample(range(CALLERS), 3 * WRITES)):
            groups = [f"group{group}" for group in draw.sample(range(GROUPS), 5)]
            caller = [f"user{user}", *groups]
            first, warm = reader.search("hybrid", caller, self.take(2))[0]
            if turn < 2 * WRITES:
                seconds["first"].append(first)
                seconds["warm"].append(warm)
                continue
            (query,), row = self.take(1), self.corpus.size + user
            written = writer.ask("upsert", row=row, principals=groups[:1], **vars(query))
            times, found = reader.search("hybrid", caller, [query])
            if row not in found[0]:
                raise SystemExit("plait did not find what was just written")
            seconds["upsert"] += written["seconds"]
            seconds["written"] += times
        self.figures |= {name: {PLAIT: summary(times)} for name, times in seconds.items()}
