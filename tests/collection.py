"""A seeded BEIR folder whose searches have ties, graded labels and questions with no hits."""

import json
import random
from collections.abc import Iterable, Mapping
from itertools import product
from pathlib import Path

Qrels = dict[str, dict[str, int]]

TOPICS = 12
WORDS = ["".join(parts) for parts in product(["ba", "do", "fu", "ko", "lu", "mo"], repeat=3)]


def write_lines(path: Path, records: Iterable[Mapping[str, object]]) -> None:
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")


def write_collection(folder: Path, documents: int, questions: int) -> Qrels:
    rng = random.Random(1)

    def record(name: str, number: int, words: int) -> dict[str, object]:
        topic = number % TOPICS
        text = [
            rng.choice(WORDS[topic::TOPICS] if rng.random() < 0.6 else WORDS) for _ in range(words)
        ]
        vector = [rng.gauss(float(axis == topic), 0.4) for axis in range(TOPICS)]
        return {"_id": f"{name}{number}", "text": " ".join(text), "vector": vector}

    queries = [record("q", number, 2) for number in range(questions)]
    for number, query in enumerate(queries):
        query["metadata"] = {"class": ["even", "odd"][number % 2]}
        if number % 10 == 0:
            query["text"] = "lasagne"
    qrels = {
        f"q{number}": {
            f"d{document}": rng.choice([-1, 0, 1, 1, 2, 3]) if number % 25 else 0
            for document in rng.sample(range(number % TOPICS, documents, TOPICS), 8)
        }
        for number in range(questions)
    }
    (folder / "qrels").mkdir(parents=True)
    write_lines(folder / "corpus.jsonl", (record("d", number, 6) for number in range(documents)))
    write_lines(folder / "queries.jsonl", queries)
    rows = (f"{q}\t{d}\t{grade}\n" for q, judged in qrels.items() for d, grade in judged.items())
    (folder / "qrels/test.tsv").write_text("query-id\tcorpus-id\tscore\n" + "".join(rows))
    return qrels
