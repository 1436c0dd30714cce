"""Dense recall against exact search, and each peer's fastest setting that has enough of it."""

from statistics import mean
from typing import Any

import numpy as np

from .corpus import Corpus
from .engines import Engine, Query

ENOUGH = 0.99
AT = 10
STEP = 25
# Scores this close are the same but for rounding.
TIE = 1e-6


class Truth:
    """The exact answers to `queries` for one principal."""

    def __init__(self, corpus: Corpus, principal: str, queries: list[Query]) -> None:
        self.principal, self.queries = principal, queries
        self.vectors, self.visible = corpus.vectors(), corpus.visible(principal)
        self.asked = np.array([query.vector for query in queries], dtype=np.float32)
        best = np.full((len(queries), AT), -1, dtype=np.float32)
        for start in range(0, len(self.visible), 20_000):
            scores = self.asked @ self.vectors[self.visible[start : start + 20_000]].T
            best = np.partition(np.hstack([best, scores]), -AT)[:, -AT:]
        self.to_reach = best.min(axis=1) - TIE

    def check_visible(self, name: str, found: list[list[int]]) -> None:
        rows = np.array([row for hits in found for row in hits], dtype=np.int64)
        if not len(rows) or not np.isin(rows, self.visible, kind="table").all():
            raise SystemExit(f"{name} found nothing, or what {self.principal} may not read")

    def measure(self, engine: Engine, setting: Any, part: slice) -> tuple[list[float], list[float]]:
        """The seconds and the recall of each query in `part`."""
        seconds, found = engine.search("dense", [self.principal], self.queries[part], setting, AT)
        self.check_visible(engine.name, found)
        answers = zip(found, self.asked[part], self.to_reach[part], strict=True)
        return seconds, [
            float((self.vectors[rows] @ query >= least).sum() / AT)
            for rows, query, least in answers
        ]


def tune(engine: Engine, truth: Truth) -> dict[str, Any]:
    """The fastest setting with enough recall on the very queries of the race, or else the one that
    comes nearest."""
    count = len(truth.queries)
    passed: list[tuple[float, Any]] = []
    failed: list[tuple[float, Any]] = []
    for ladder in engine.ask("ladders", principals=[truth.principal])["rows"]:
        for setting in ladder:
            seconds: list[float] = []
            recalls: list[float] = []
            is_slower = False
            for start in range(0, count, STEP):
                new_seconds, new_recalls = truth.measure(
                    engine, setting, slice(start, start + STEP)
                )
                seconds, recalls = seconds + new_seconds, recalls + new_recalls
                is_slower = any(np.median(seconds) > 1.3 * time for time, _ in passed)
                if is_slower or len(recalls) - sum(recalls) > (1 - ENOUGH) * count:
                    failed.append((mean(recalls), setting))
                    break
            else:
                passed.append((float(np.median(seconds)), setting))
                break
            if is_slower:
                break
    pick = min(passed, key=lambda it: it[0]) if passed else max(failed, key=lambda it: it[0])
    return dict(pick[1])
