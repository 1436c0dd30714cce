"""Metrics against pytrec_eval, fusion against ranx, and tests against SciPy."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
import pytrec_eval
import ranx
from collection import Qrels, write_collection
from scipy import stats

Plait = Callable[..., str]
Run = dict[str, dict[str, float]]

CUT = {"ndcg": "ndcg_cut", "recall": "recall", "precision": "P", "map": "map_cut", "hit": "success"}
MEASURES = {f"{ours}@{k}": f"{theirs}.{k}" for ours, theirs in CUT.items() for k in (10, 1, 5, 500)}
MEASURES |= {"ndcg": "ndcg", "map": "map", "mrr": "recip_rank"}
MEASURES |= {"recall": "set_recall", "precision": "set_P"}
METRICS = ",".join([*MEASURES, "mrr@3"])


@dataclass
class Evaluation:
    folder: Path
    qrels: Qrels
    report: dict[str, Any]

    def path(self, variant: str) -> Path:
        return self.folder / "runs" / f"{variant}.trec"

    def run(self, variant: str) -> Run:
        return parse(self.path(variant).read_text())


def parse(text: str) -> Run:
    return dict(pytrec_eval.parse_run(text.splitlines()))


@pytest.fixture(scope="module")
def searched(plait: Plait, tmp_path_factory: pytest.TempPathFactory) -> Evaluation:
    folder = tmp_path_factory.mktemp("collection")
    qrels = write_collection(folder, documents=300, questions=120)
    flags = ["--model", "none", "--metrics", METRICS, "--runs", folder / "runs", "--json"]
    return Evaluation(folder, qrels, json.loads(plait("eval", folder, *flags)))


def assert_scores_as_trec_eval(report: dict[str, Any], at: int, qrels: Qrels, run: Run) -> None:
    results = pytrec_eval.RelevanceEvaluator(qrels, set(MEASURES.values())).evaluate(run)
    expected = {}
    for question in qrels:
        theirs = results.get(question, {})
        scores = {
            ours: theirs[m.replace(".", "_")] if theirs else 0 for ours, m in MEASURES.items()
        }
        expected[question] = scores | {"mrr@3": scores["mrr"] if scores["mrr"] > 0.3 else 0}

    assert [question["id"] for question in report["questions"]] == list(qrels)
    for question in report["questions"]:
        ours = question["results"][at]["metrics"]
        assert ours == pytest.approx(expected[question["id"]], abs=1e-6), question["id"]
    means = {m: sum(e[m] for e in expected.values()) / len(qrels) for m in METRICS.split(",")}
    assert report["variants"][at]["overall"]["metrics"] == pytest.approx(means, abs=1e-6)


def test_every_variant_scores_as_its_exported_run_does(searched: Evaluation) -> None:
    names = [variant["name"] for variant in searched.report["variants"]]
    assert names == ["lexical", "dense", "hybrid-rrf", "hybrid-convex", "auto"]
    assert len(searched.run("lexical")) < len(searched.qrels), "some questions have no hits"
    for at, name in enumerate(names):
        assert_scores_as_trec_eval(searched.report, at, searched.qrels, searched.run(name))


@pytest.mark.parametrize("digits", [0, 1, 17])
def test_a_run_with_ties_scores_as_in_trec_eval(
    plait: Plait, searched: Evaluation, tmp_path: Path, digits: int
) -> None:
    # The tiny term makes scores that differ in double precision and tie in single.
    lines = [
        f"{question} Q0 {document} 0 {round(score, digits) * (1 - rank * 1e-13)} other\n"
        for question, ranking in searched.run("lexical").items()
        for rank, (document, score) in enumerate(ranking.items())
    ]
    path = tmp_path / "other.trec"
    path.write_text("".join(sorted(lines, key=lambda line: line.split()[2])))
    qrels = searched.folder / "qrels/test.tsv"
    report = json.loads(plait("eval", qrels, "--run", path, "--metrics", METRICS, "--json"))
    assert_scores_as_trec_eval(report, 0, searched.qrels, parse(path.read_text()))


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        (["--fusion", "rrf"], {"method": "rrf", "norm": None}),
        (
            ["--fusion", "rrf", "--rrf-constant", "1"],
            {"method": "rrf", "norm": None, "params": {"k": 1}},
        ),
        (["--weights", "0.3,0.7"], {"method": "wsum", "params": {"weights": [0.3, 0.7]}}),
    ],
)
def test_fusion_agrees_with_ranx(
    plait: Plait, searched: Evaluation, flags: list[str], settings: dict[str, Any]
) -> None:
    variants = ["dense", "hybrid-rrf"]
    ours = parse(plait("fuse", *map(searched.path, variants), *flags))
    theirs = ranx.fuse([ranx.Run(searched.run(name)) for name in variants], **settings).to_dict()
    assert ours.keys() == theirs.keys()
    for question, ranking in ours.items():
        assert ranking == pytest.approx(theirs[question], abs=1e-6)


def test_paired_tests_agree_with_scipy(searched: Evaluation) -> None:
    report = searched.report
    scores = {
        variant["name"]: [q["results"][at]["metrics"]["ndcg@10"] for q in report["questions"]]
        for at, variant in enumerate(report["variants"])
    }
    for variant in report["variants"]:
        interval = stats.ttest_1samp(scores[variant["name"]], 0).confidence_interval()
        assert variant["interval"] == pytest.approx(list(interval), abs=1e-6)

    pairs = report["comparisons"]
    assert len(pairs) == 10
    tests = [
        (stats.ttest_rel(scores[pair["better"]], scores[pair["worse"]]), pair)
        for pair in pairs
        if pair["wins"] + pair["losses"]
    ]
    holm = 0.0
    for smaller, (test, pair) in enumerate(sorted(tests, key=lambda both: both[0].pvalue)):
        holm = max(holm, min(1, test.pvalue * (len(pairs) - smaller)))
        assert pair["p"] == pytest.approx(holm, rel=1e-6)
        interval = test.confidence_interval(1 - 0.05 / len(pairs))
        assert pair["interval"] == pytest.approx(list(interval), abs=1e-6)
    assert {pair["significant"] for pair in pairs} == {True, False}
