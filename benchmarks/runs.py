"""Made-up TREC runs and judgments."""

import random
from pathlib import Path

JUDGMENTS = 30


def write_runs(folder: Path, questions: int, depth: int) -> None:
    """Writes two runs that share about half of their documents, and graded judgments."""
    rng = random.Random(1)
    with (
        open(folder / "qrels", "w") as qrels,
        open(folder / "a.trec", "w") as first,
        open(folder / "b.trec", "w") as second,
    ):
        for question in range(questions):
            pool = rng.sample(range(8_000_000), 2 * depth)
            judged = pool[:JUDGMENTS]
            qrels.writelines(f"q{question} 0 doc{doc} {rng.randrange(4)}\n" for doc in judged)
            for run in (first, second):
                # ranx leaves the order of ties open, so there are none.
                scores = sorted(rng.sample(range(300_000), depth), reverse=True)
                ranking = zip(rng.sample(pool, depth), scores, strict=True)
                for rank, (document, score) in enumerate(ranking, 1):
                    run.write(f"q{question} Q0 doc{document} {rank} {score / 1e4:.4f} engine\n")
