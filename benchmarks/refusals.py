"""Prints how questions fare that share few words with their answer, under the default settings.

    python -m benchmarks.refusals target/release/plait DATA --work indexes

The paraphrases are in paraphrases.txt. DATA holds XQuAD in BEIR's layout, a folder for each language,
with the same ids in all. Every other article is indexed, so half of the questions have no answer.
"""

import argparse
import csv
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.quality import Json, evaluate, ndcg, print_table, read_lines, refusals, write_lines

# The language of the questions, and that of the text.
CROSSINGS = ["en en", "de en", "zh en", "ar en", "en de", "en zh", "en ar"]

# A name, documents, questions and whether to rerank too.
Case = tuple[str, list[Json], list[Json], bool]


def question(text: str, document: str, corpus: list[Json]) -> Json:
    is_there = any(record["_id"] == document for record in corpus)
    return {"text": text} | ({"relevant": [document]} if is_there else {"unanswerable": True})


def half_of_xquad(data: Path, language: str) -> list[Json]:
    corpus = read_lines(data / f"xquad-{language}" / "corpus.jsonl")
    articles = sorted({record["_id"].rpartition("-")[0] for record in corpus})[::2]
    return [record for record in corpus if record["_id"].rpartition("-")[0] in articles]


def crossings(data: Path) -> Iterator[Case]:
    for asked, written in map(str.split, CROSSINGS):
        corpus, folder = half_of_xquad(data, written), data / f"xquad-{asked}"
        with (folder / "qrels" / "test.tsv").open() as rows:
            source = {r["query-id"]: r["corpus-id"] for r in csv.DictReader(rows, delimiter="\t")}
        queries = read_lines(folder / "queries.jsonl")
        questions = [question(query["text"], source[query["_id"]], corpus) for query in queries]
        yield f"XQuAD, {asked} on {written}", corpus, questions, False


def help_desks(data: Path) -> Iterator[Case]:
    """Each desk is asked its own questions, and those of all the others."""
    desks: dict[str, list[Json]] = {}
    asked = []
    for block in Path(__file__).with_name("paraphrases.txt").read_text("utf-8").split("\n[")[1:]:
        name, _, lines = block.partition("]\n")
        for number, line in enumerate(lines.splitlines()):
            texts = line.split(" | ")
            if name != "nobody":
                desks.setdefault(name, []).append({"_id": f"{name}{number}", "text": texts.pop(0)})
            asked += [(text, f"{name}{number}") for text in texts]
    corpora = {f"desk, {name}": corpus for name, corpus in desks.items()}
    corpora["all desks among XQuAD"] = sum(desks.values(), half_of_xquad(data, "en"))
    for name, corpus in corpora.items():
        yield name, corpus, [question(*pair, corpus) for pair in asked], name == "desk, shop"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plait", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    arguments = parser.parse_args()
    plait, rows = arguments.plait.resolve(), []
    for name, corpus, questions, rerank in [
        *help_desks(arguments.data),
        *crossings(arguments.data),
    ]:
        # Cases on the same text share an index.
        folder = arguments.work / f"refusals-{name.split()[-1]}"
        folder.mkdir(parents=True, exist_ok=True)
        numbered = [{"id": str(number), **it} for number, it in enumerate(questions)]
        write_lines(folder / "corpus.jsonl", corpus)
        write_lines(folder / "questions.jsonl", numbered)
        command = [plait, "index", folder / "corpus.jsonl", "--index", folder / "index"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        flags = ["--variants", "dense,auto,rerank" if rerank else "dense,auto"]
        report = evaluate(plait, folder / "questions.jsonl", folder / "index", *flags)
        for variant in list(report["variants"])[1:]:
            label = name if variant == "auto" else f"{name}, `--rerank`"
            scores = [f"{ndcg(report, it):.3f}" for it in ["dense", variant]]
            rows.append([label, *scores, *refusals(report["variants"][variant]["overall"])])
    print_table(["", "nDCG@10, dense", "nDCG@10", "right refusals", "wrong refusals"], rows)


if __name__ == "__main__":
    main()
