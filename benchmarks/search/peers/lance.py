"""LanceDB: HNSW over int8, its own full-text index, and an index of readers as a prefilter."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import lancedb
import pyarrow as pa
from lancedb.index import FTS, HnswSq, IvfSq, LabelList
from lancedb.rerankers import RRFReranker

from ..corpus import DIMENSION, EVERYONE, REAL_PASSAGES, Batch, Corpus
from . import DEPTH, RRF_CONSTANT, Hits, Setting

SCHEMA = pa.schema(
    {
        "row": pa.int64(),
        "text": pa.string(),
        "readers": pa.list_(pa.string()),
        "vector": pa.list_(pa.float32(), DIMENSION),
    }
)


def records(batch: Batch) -> pa.RecordBatch:
    readers = [[name for name in names if name != EVERYONE] for names in batch.readers]
    vectors = pa.FixedSizeListArray.from_arrays(batch.vectors.ravel(), DIMENSION)
    return pa.record_batch([list(batch.rows), batch.texts, readers, vectors], schema=SCHEMA)


class Engine:
    def __init__(self, index: Path, corpus: Corpus) -> None:
        self.table: Any = lancedb.connect(index).open_table("passages")
        self.fusion = RRFReranker(RRF_CONSTANT)
        self.has_graph = corpus.size <= REAL_PASSAGES

    @staticmethod
    def build(index: Path, batches: Iterable[Batch], size: int) -> None:
        stream = pa.RecordBatchReader.from_batches(SCHEMA, map(records, batches))
        table = lancedb.connect(index).create_table("passages", stream)
        if size <= REAL_PASSAGES:
            table.create_index("vector", config=HnswSq("dot", ef_construction=150))
        else:
            table.create_index("vector", config=IvfSq("dot", max_iterations=10))
        table.create_index("text", config=FTS())
        table.create_index("readers", config=LabelList())

    def ladders(self, principal: str | None) -> list[list[Setting]]:
        name, least = ("ef", 100) if self.has_graph else ("nprobes", 16)
        plain: list[Setting] = [{name: least << step} for step in range(6)]
        return [plain, [{**setting, "refine_factor": 1} for setting in plain]]

    def search(
        self, text: str | None, vector: Any, principal: str | None, k: int, setting: Setting
    ) -> Hits:
        if text:
            # Quotes would ask for a phrase.
            words = text.replace('"', " ").replace("'", " ")
            query = self.table.search(query_type="hybrid").vector(vector).text(words)
            query = query.rerank(self.fusion).select(["row", "text"])
        else:
            query = self.table.search(vector).select(["row", "text", "_distance"])
        if principal:
            query = query.where(f"array_has_any(readers, ['{principal}'])", prefilter=True)
        for name, value in setting.items():
            query = getattr(query, name)(value)
        # One limit serves as the depth of both branches and as the number of hits.
        found = query.distance_type("dot").limit(DEPTH).to_arrow().slice(0, k)
        return list(zip(found["row"].to_pylist(), found["text"].to_pylist(), strict=True))
