"""Times scoring against pytrec_eval and fusing against ranx, on runs of a million lines.

    python -m benchmarks.evaluation target/release/plait

Both sides read the same files, and both fusions write one. plait's time is that of its whole
process. The peers run in this one, so their imports and ranx's compilation are not counted.
Fails if the results differ, or if plait is not twice as fast.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

import pytrec_eval
import ranx

from .runs import write_runs

MEASURES = {
    "ndcg@10": "ndcg_cut_10",
    "map": "map",
    "mrr": "recip_rank",
    "precision@10": "P_10",
    "recall@100": "recall_100",
}
TARGET = 2.0


def read_run(path: Path) -> dict[str, dict[str, float]]:
    with open(path) as lines:
        return dict(pytrec_eval.parse_run(lines))


def score_with_pytrec_eval(folder: Path) -> dict[str, float]:
    with open(folder / "qrels") as lines:
        evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(lines), MEASURES.values())
    results = evaluator.evaluate(read_run(folder / "a.trec")).values()
    return {ours: fmean(result[theirs] for result in results) for ours, theirs in MEASURES.items()}


def fuse_with_ranx(folder: Path) -> None:
    runs = [ranx.Run.from_file(str(folder / name), kind="trec") for name in ("a.trec", "b.trec")]
    ranx.fuse(runs, norm=None, method="rrf").save(str(folder / "ranx.trec"), kind="trec")


def race(
    task: str, ours: Callable[[], object], peer: str, theirs: Callable[[], object], rounds: int
) -> float:
    """Prints the best time of each, taken in turns, and gives their ratio."""

    def seconds(work: Callable[[], object]) -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    times = [(seconds(ours), seconds(theirs)) for _ in range(rounds)]
    our_best, their_best = min(t[0] for t in times), min(t[1] for t in times)
    ratio = their_best / our_best
    print(f"{task}: plait {our_best:.3f} s, {peer} {their_best:.3f} s, {ratio:.1f}x", flush=True)
    return ratio


def benchmark(binary: Path, folder: Path, rounds: int) -> list[str]:
    """Gives what went wrong."""

    def plait(output: str, *arguments: str) -> Callable[[], None]:
        def run() -> None:
            with open(folder / output, "w") as out:
                subprocess.run([binary, *arguments], cwd=folder, stdout=out, check=True)

        return run

    metrics = ",".join(MEASURES)
    score = plait("report.json", "eval", "qrels", "--run", "a.trec", "--metrics", metrics, "--json")
    fuse = plait("plait.trec", "fuse", "a.trec", "b.trec", "--fusion", "rrf")
    ratios = [
        race("scoring", score, "pytrec_eval", lambda: score_with_pytrec_eval(folder), rounds),
        race("fusing", fuse, "ranx", lambda: fuse_with_ranx(folder), rounds),
    ]

    def differ(ours: dict[str, float], theirs: dict[str, float]) -> bool:
        return ours.keys() != theirs.keys() or any(abs(ours[k] - theirs[k]) > 1e-6 for k in ours)

    scores = json.loads((folder / "report.json").read_text())["variants"][0]["overall"]["metrics"]
    fused, expected = read_run(folder / "plait.trec"), read_run(folder / "ranx.trec")
    checks = {
        "the scores differ": differ(scores, score_with_pytrec_eval(folder)),
        "the fused runs differ": any(differ(fused.get(q, {}), expected[q]) for q in expected),
        f"plait is not {TARGET:g}x as fast": min(ratios) < TARGET,
    }
    return [problem for problem, found in checks.items() if found]


def main() -> None:
    parser = argparse.ArgumentParser(description="Times plait eval and plait fuse against peers.")
    parser.add_argument("binary", type=Path, help="a release build of plait")
    parser.add_argument("--questions", type=int, default=1000)
    parser.add_argument("--depth", type=int, default=1000, help="lines for each question")
    parser.add_argument("--rounds", type=int, default=3, help="ranx compiles in the first")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        write_runs(Path(name), arguments.questions, arguments.depth)
        print(f"{arguments.questions * arguments.depth:,} lines a run")
        problems = benchmark(arguments.binary.resolve(), Path(name), arguments.rounds)
    sys.exit("; ".join(problems) or None)


if __name__ == "__main__":
    main()
