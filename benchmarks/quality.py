"""Prints the table of retrieval quality, under the default model and settings.

    python -m benchmarks.quality target/release/plait DATA/* --work indexes

Each data set is a folder in BEIR's layout. Its index is kept in the work folder, so a second run
embeds nothing. The reranker, which is slow, reads a seeded sample of each set's questions.
"""

import argparse
import json
import subprocess
from pathlib import Path
from statistics import fmean
from typing import Any

VARIANTS = ["lexical", "dense", "hybrid-rrf", "hybrid-convex", "auto"]
METRICS = ["ndcg@10", "hit@1", "all-evidence@5", "recall@20"]

Json = dict[str, Any]


def read_lines(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def write_lines(path: Path, records: list[Json]) -> None:
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def evaluate(plait: Path, data: Path, index: Path, *flags: str) -> Json:
    command = [plait, "eval", data, "--index", index, "--json", "--metrics", ",".join(METRICS)]
    done = subprocess.run([*map(str, command), *flags], check=True, stdout=subprocess.PIPE)
    report: Json = json.loads(done.stdout)
    report["variants"] = {variant["name"]: variant for variant in report["variants"]}
    return report


def ndcg(report: Json, variant: str) -> float:
    return float(report["variants"][variant]["overall"]["metrics"]["ndcg@10"])


def rerank_effect(sample: Json) -> str:
    gain = ndcg(sample, "rerank") - ndcg(sample, "auto")
    return f"{gain:+.3f} (p {sample['comparisons'][0]['p']:.2f})"


def refusals(summary: Json) -> list[str]:
    counts = summary["refusals"]
    pairs = [(counts["right"], counts["unanswerable"]), (counts["wrong"], counts["answerable"])]
    return [f"{part / whole:.1%} of {whole}" if whole else "" for part, whole in pairs]


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plait", type=Path)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--sample", type=int, default=100, help="questions to rerank in each set")
    arguments = parser.parse_args()
    plait = arguments.plait.resolve()

    reports, samples = {}, {}
    for data in (folder for folder in arguments.sets if (folder / "corpus.jsonl").exists()):
        index = arguments.work / f"{data.name}.plait"
        command = [plait, "index", data / "corpus.jsonl", "--index", index]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        report = reports[data.name] = evaluate(plait, data, index, "--variants", ",".join(VARIANTS))
        # A rate of refusals needs more questions than a mean does.
        has_unanswerable = report["variants"]["auto"]["overall"]["refusals"]["unanswerable"] > 0
        size = str(arguments.sample * (8 if has_unanswerable else 1))
        flags = ["--variants", "auto,rerank", "--rerank", "--sample", size]
        samples[data.name] = evaluate(plait, data, index, *flags)

    rows = [
        [name, *(f"{ndcg(report, v):.3f}" for v in VARIANTS), rerank_effect(samples[name])]
        for name, report in reports.items()
    ]
    means = [f"{fmean(ndcg(report, v) for report in reports.values()):.3f}" for v in VARIANTS]
    print_table(["nDCG@10", *VARIANTS, "`--rerank` adds"], [*rows, ["mean", *means, ""]])

    rows = []
    for name, report in reports.items():
        auto = report["variants"]["auto"]
        classes = {f"{name}, {key}": value for key, value in auto["by_class"].items()}
        groups = {name: auto["overall"]} | (classes if len(classes) > 2 else {})
        if auto["overall"]["refusals"]["unanswerable"]:
            groups[f"{name}, `--rerank`"] = samples[name]["variants"]["rerank"]["overall"]
        for label, summary in groups.items():
            scores = [f"{summary['metrics'][metric]:.3f}" for metric in METRICS[1:]]
            rows.append([label, *scores, *refusals(summary)])
    print_table(["auto", *METRICS[1:], "right refusals", "wrong refusals"], rows)


if __name__ == "__main__":
    main()
