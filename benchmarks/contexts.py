"""Prints what model-written contexts do for retrieval.

    python scripts/llama_server.py &
    python -m benchmarks.contexts target/release/plait DATA --llm URL --files 20 --work indexes

DATA is in BEIR's layout, with judged chunks in corpus.jsonl that name their file in
`metadata.document`, and the whole files in documents.jsonl. The files are indexed twice, with the
same passages, and each judged chunk becomes a range of its file. A second run writes no context.
"""

import argparse
import csv
import json
import subprocess
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

from scipy.stats import ttest_rel

from benchmarks.quality import read_lines, write_lines

VARIANTS = ["lexical", "dense", "auto"]
METRICS = ["ndcg@10", "recall@5", "recall@20"]
# About the size of the judged chunks.
CHUNK_TOKENS = 200
# The server that the script starts is slow, and takes one request at a time.
SETTINGS = "llm.parallel = 1\nremote.timeout_ms = 1_800_000\n"


def write_part(data: Path, count: int | None, work: Path) -> None:
    """Writes the shortest files, which cost least, and the questions whose evidence is all in those."""
    files = sorted(read_lines(data / "documents.jsonl"), key=lambda file: len(file["text"]))[:count]
    texts = {file["_id"]: file["text"] for file in files}
    spans, reached = {}, dict.fromkeys(texts, 0)
    for chunk in read_lines(data / "corpus.jsonl"):
        if (document := chunk["metadata"]["document"]) in texts:
            start = texts[document].index(chunk["text"], reached[document])
            reached[document] = end = start + len(chunk["text"])
            spans[chunk["_id"]] = {"document": document, "start": start, "end": end}
    judged = defaultdict(list)
    with (data / "qrels" / "test.tsv").open() as rows:
        for row in csv.DictReader(rows, delimiter="\t"):
            judged[row["query-id"]].append(spans.get(row["corpus-id"]))
    questions = [
        {"id": query["_id"], "text": query["text"], "relevant": judged[query["_id"]]}
        for query in read_lines(data / "queries.jsonl")
        if all(judged[query["_id"]])
    ]
    write_lines(work / "files.jsonl", files)
    write_lines(work / "questions.jsonl", questions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plait", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--llm", required=True)
    parser.add_argument("--files", type=int, help="use only this many files, the shortest")
    parser.add_argument("--work", type=Path, required=True)
    arguments = parser.parse_args()
    work = arguments.work
    work.mkdir(parents=True, exist_ok=True)
    write_part(arguments.data, arguments.files, work)

    def run(index: str, *words: object) -> Any:
        command = [arguments.plait.resolve(), *words, "--index", work / index, "--json"]
        done = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE)
        return json.loads(done.stdout)

    reports = []
    for index, flags in [("plain", []), ("contexts", ["--contextualize", "--llm", arguments.llm])]:
        (work / index).mkdir(exist_ok=True)
        (work / index / "plait.toml").write_text(SETTINGS)
        added = run(index, "index", work / "files.jsonl", "--chunk-tokens", CHUNK_TOKENS, *flags)
        chosen = ["--variants", ",".join(VARIANTS), "--metrics", ",".join(METRICS)]
        reports.append(report := run(index, "eval", work / "questions.jsonl", *chosen))
        sizes = {key: report["index"][key] for key in ["documents", "passages"]}
        print(index, sizes, len(report["questions"]), "questions", added.get("contexts", ""))

    print(f"\n| without, with contexts | {' | '.join(METRICS)} |\n|{'---|' * (len(METRICS) + 1)}")
    for at, variant in enumerate(VARIANTS):
        cells = []
        for metric in METRICS:
            plain, situated = (
                [question["results"][at]["metrics"][metric] for question in report["questions"]]
                for report in reports
            )
            p = ttest_rel(plain, situated).pvalue if plain != situated else 1.0
            cells.append(f"{fmean(plain):.3f}, {fmean(situated):.3f} (p {p:.2f})")
        print(f"| {variant} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
