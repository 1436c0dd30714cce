"""The cluster store beside the embedded one, and beside OpenSearch as it is commonly used.

python -m benchmarks.cluster speed           indexing rate and latency
python -m benchmarks.cluster agree DATASET   how often both stores give the same top ten
"""

import argparse
import base64
import http.client
import json
import os
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .search import corpus as corpora
from .search.corpus import SHARES, Batch, Corpus
from .search.engines import DATA, PLAIT, ROOT, Engine, Query, build_plait

PORT = 19220
SHARDS, DEPTH, K, RRF_CONSTANT = 3, 100, 10, 60
MODES = ["lexical", "dense", "hybrid"]
WARM_UP = 20
WARM_UP_PASSAGES = 15_000

# Without the k-NN plugin, a script is the only way to compare vectors.
DOT_PRODUCT = """
BytesRef stored = doc['vector'].value; byte[] b = stored.bytes; int at = stored.offset;
List query = params.query; double sum = 1;
for (int i = 0; i < query.size(); i++) {
  int bits = (b[at] & 255) | (b[at + 1] & 255) << 8 | (b[at + 2] & 255) << 16 | b[at + 3] << 24;
  sum += (double) query.get(i) * Float.intBitsToFloat(bits);
  at += 4;
}
return Math.max(0, sum);
"""


@contextmanager
def node() -> Iterator[str]:
    script = str(ROOT / "scripts/cluster.sh")
    environment = os.environ | {"PLAIT_CLUSTER_PORT": str(PORT), "PLAIT_CLUSTER_HEAP": "2g"}
    try:
        yield subprocess.check_output([script, "start"], env=environment, text=True).strip()
    finally:
        subprocess.run([script, "stop"], env=environment, check=True)


class Connection(http.client.HTTPConnection):
    def __init__(self) -> None:
        super().__init__("127.0.0.1", PORT)

    def call(self, method: str, path: str, *lines: object) -> Any:
        body = "".join(f"{json.dumps(line)}\n" for line in lines).encode()
        self.request(method, path, body, {"content-type": "application/json"})
        reply = json.load(self.getresponse())
        if reply.get("error") or reply.get("errors"):
            raise SystemExit(f"OpenSearch refused {path}: {str(reply)[:500]}")
        return reply

    def megabytes(self, index: str) -> float:
        """Once its merges are done, so that they do not slow what is timed next."""
        while self.call("GET", f"/{index}/_stats")["_all"]["total"]["merges"]["current"]:
            time.sleep(0.5)
        self.call("POST", f"/{index}/_flush")
        # A shard measures its size at most this often.
        time.sleep(10)
        store = self.call("GET", f"/{index}/_stats")["_all"]["total"]["store"]
        return float(store["size_in_bytes"] / 1e6)


class Plain:
    """One document a passage, OpenSearch's own analysis and BM25, and the text of the ten hits
    alone. Its scores depend on hidden passages."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus, self.connection = corpus, Connection()

    def build(self) -> float:
        fields = {
            "text": {"type": "text", "analyzer": "english"},
            "readers": {"type": "keyword"},
            "vector": {"type": "binary", "doc_values": True},
        }
        settings = {"number_of_shards": SHARDS, "number_of_replicas": 0}
        started = time.perf_counter()
        self.connection.call(
            "PUT", "/plain", {"settings": settings, "mappings": {"properties": fields}}
        )
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(self.put, self.corpus.batches()))
        self.connection.call("POST", "/plain/_refresh")
        return time.perf_counter() - started

    @staticmethod
    def put(batch: Batch) -> None:
        lines: list[object] = []
        rows = zip(batch.rows, batch.texts, batch.readers, batch.vectors, strict=True)
        for row, text, readers, vector in rows:
            encoded = base64.b64encode(vector.tobytes()).decode()
            lines += [
                {"index": {"_id": row}},
                {"text": text, "readers": readers, "vector": encoded},
            ]
        Connection().call("POST", "/plain/_bulk?filter_path=errors,error", *lines)

    def search(
        self, mode: str, principals: list[str], queries: list[Query]
    ) -> tuple[list[float], list[list[int]]]:
        seconds, rows = [], []
        for query in queries:
            started = time.perf_counter()
            rows.append(self.find(mode, {"terms": {"readers": principals}}, query))
            seconds.append(time.perf_counter() - started)
        return seconds, rows

    def find(self, mode: str, readable: object, query: Query) -> list[int]:
        script = {"source": DOT_PRODUCT, "params": {"query": query.vector}}
        branches = {
            "lexical": {"bool": {"filter": readable, "must": {"match": {"text": query.text}}}},
            "dense": {"script_score": {"query": readable, "script": script}},
        }
        size = {"size": DEPTH, "_source": False} if mode == "hybrid" else {"size": K}
        lines: list[object] = []
        for name in branches if mode == "hybrid" else [mode]:
            search = {"query": branches[name], "_source": ["text"], "track_total_hits": False}
            lines += [{}, search | size]
        scores: dict[int, float] = defaultdict(float)
        for reply in self.connection.call("POST", "/plain/_msearch", *lines)["responses"]:
            for rank, hit in enumerate(reply["hits"]["hits"], 1):
                scores[int(hit["_id"])] += 1 / (RRF_CONSTANT + rank)
        best = sorted(scores, key=lambda row: -scores[row])[:K]
        if mode == "hybrid" and best:
            self.connection.call("POST", "/plain/_mget?_source=text", {"ids": best})
        return best


def speed(plait: Path, url: str, passages: int, count: int) -> None:
    corpora.prepare(DATA, plait)
    corpus = corpora.assemble(DATA, passages)
    texts, vectors = corpora.lines(DATA / "queries.txt"), corpora.read_vectors(DATA / "queries.f32")
    queries = (Query(text, vector.tolist()) for text, vector in zip(texts, vectors, strict=True))
    with Engine(PLAIT, corpus, "beside-cluster") as local, Engine(PLAIT, corpus) as remote:
        plain = Plain(corpus)
        # Otherwise the first to be indexed would pay for compiling the JVM's code.
        few = Corpus(corpus.folder, min(passages, WARM_UP_PASSAGES))
        Plain(few).build()
        remote.ask(
            "build", **remote.place | {"index": f"{url}/few", "passages": few.size}, embed=False
        )
        Connection().call("DELETE", "/plain,few")

        remote.place["index"] = f"{url}/plait?shards={SHARDS}&replicas=0"
        builds: dict[str, tuple[Callable[[], float], Callable[[], float]]] = {
            "embedded": (local.build, local.disk_megabytes),
            "cluster": (
                lambda: remote.ask("build", **remote.place, embed=False)["seconds"][0],
                lambda: Connection().megabytes("plait"),
            ),
            "plain OpenSearch": (plain.build, lambda: Connection().megabytes("plain")),
        }
        print("| | passages a second | MB on disk |\n|---|--:|--:|")
        for name, (build, megabytes) in builds.items():
            print(f"| {name} | {passages / build():,.0f} | {megabytes():,.0f} |", flush=True)
        local.open()
        remote.open()
        searches = [local.search, remote.search, plain.search]
        # The JVM compiles what it runs often.
        for search in searches:
            search("hybrid", [SHARES["10%"]], [next(queries) for _ in range(10 * WARM_UP)])

        print(f"\n| p50 / p95, ms | visible | {' | '.join(builds)} |\n|---|--:|--:|--:|--:|")
        for mode in MODES:
            for share in ["100%", "10%", "1%"]:
                asked = [next(queries) for _ in range(WARM_UP + count)]
                cells = []
                for search in searches:
                    seconds, rows = search(mode, [SHARES[share]], asked)
                    if not any(rows):
                        raise SystemExit("an engine found nothing at all")
                    p50, p95 = np.percentile(seconds[WARM_UP:], [50, 95]) * 1e3
                    cells.append(f"{p50:.3g} / {p95:.3g}")
                print(f"| {mode} | {share} | {' | '.join(cells)} |", flush=True)


def agree(plait: Path, url: str, dataset: Path, model: str) -> None:
    """The corpus is indexed in a folder and copied to the cluster. Fails under 99%."""

    def run(index: object, *arguments: object) -> str:
        command = [plait, "--index", index, *arguments]
        return subprocess.check_output(list(map(str, command)), text=True)

    def top_tens(index: object) -> list[list[str]]:
        asked = ["--queries", dataset / "queries.jsonl", "--format", "jsonl"]
        lines = run(index, "search", *asked, "-k", K).splitlines()
        responses = map(json.loads, lines)
        return [[hit["id"] for hit in it["hits"] + it["near_misses"]] for it in responses]

    with tempfile.TemporaryDirectory() as folder:
        run(folder, "index", dataset / "corpus.jsonl", "--model", model)
        run(folder, "copy", folder, f"{url}/agree")
        pairs = list(zip(top_tens(folder), top_tens(f"{url}/agree"), strict=True))
    same_set, same = sum(set(a) == set(b) for a, b in pairs), sum(a == b for a, b in pairs)
    print(f"Of {len(pairs)} queries, {same_set} get the same ten, {same} in the same order.")
    if same < 0.99 * len(pairs):
        raise SystemExit("the stores agree on fewer than 99% of the queries")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    timing, agreement = commands.add_parser("speed"), commands.add_parser("agree")
    timing.add_argument("--passages", type=int, default=100_000)
    timing.add_argument("--queries", type=int, default=100)
    agreement.add_argument(
        "dataset", type=Path, help="a folder with corpus.jsonl and queries.jsonl"
    )
    agreement.add_argument("--model", default=corpora.MODEL)
    arguments = parser.parse_args()
    plait = build_plait()
    with node() as url:
        if arguments.command == "speed":
            speed(plait, url, arguments.passages, arguments.queries)
        else:
            agree(plait, url, arguments.dataset, arguments.model)


if __name__ == "__main__":
    main()
