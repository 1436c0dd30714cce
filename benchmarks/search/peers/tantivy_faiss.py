"""tantivy and faiss, joined by hand, as a developer would. Each caller may have a vector index of
their own, which is built outside the timings."""

import functools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import faiss
import numpy as np
import tantivy
from tantivy import Filter, Occur, Query

from ..corpus import DIMENSION, EVERYONE, REAL_PASSAGES, Batch, Corpus
from . import DEPTH, RRF_CONSTANT, Hits, Setting

ANALYZER = (
    tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    .filter(Filter.lowercase())
    .filter(Filter.stopword("english"))
    .filter(Filter.stemmer("english"))
    .build()
)
TRAINING_VECTORS = 50_000


def fuse(*branches: list[int]) -> list[int]:
    scores: dict[int, float] = {}
    for rows in branches:
        for rank, row in enumerate(rows, RRF_CONSTANT + 1):
            scores[row] = scores.get(row, 0.0) + 1 / rank
    return sorted(scores, key=scores.__getitem__, reverse=True)


def vector_index(kind: str, vectors: Any) -> Any:
    index = faiss.index_factory(DIMENSION, kind, faiss.METRIC_INNER_PRODUCT)
    index.train(vectors[:TRAINING_VECTORS])
    index.add(vectors)
    return index


class Engine:
    def __init__(self, index: Path, corpus: Corpus) -> None:
        words = tantivy.Index.open(str(index))
        self.schema, self.searcher = words.schema, words.searcher()
        self.vectors = faiss.read_index(str(index / "vectors.faiss"))
        self.corpus = corpus
        if self.searcher.num_segments != 1:
            raise SystemExit("tantivy split its index, so its numbers are not the rows")
        self.own_index = functools.cache(self.build_own_index)
        self.selector = functools.cache(self.build_selector)
        # One query is too little work to share between threads.
        faiss.omp_set_num_threads(1)

    @staticmethod
    def build(index: Path, batches: Iterable[Batch], size: int) -> None:
        schema = tantivy.SchemaBuilder()
        schema.add_text_field("text", stored=True, tokenizer_name="english", index_option="freq")
        schema.add_text_field("readers", tokenizer_name="raw", index_option="basic")
        words = tantivy.Index(schema.build(), str(index))
        words.register_tokenizer("english", ANALYZER)
        # One thread with room for everything leaves one segment, which searches fastest and
        # numbers the passages as faiss does.
        writer = words.writer(heap_size=2_000_000_000, num_threads=1)
        vectors = np.empty((size, DIMENSION), dtype=np.float32)
        for batch in batches:
            vectors[batch.rows.start : batch.rows.stop] = batch.vectors
            for text, names in zip(batch.texts, batch.readers, strict=True):
                readers = [name for name in names if name != EVERYONE]
                writer.add_document(tantivy.Document(text=text, readers=readers))
        writer.commit()
        writer.wait_merging_threads()
        kind = "HNSW32" if size <= REAL_PASSAGES else "IVF1024,SQ8"
        faiss.write_index(vector_index(kind, vectors), str(index / "vectors.faiss"))

    def ladders(self, principal: str | None) -> list[list[Setting]]:
        name, least = ("efSearch", 100) if self.corpus.size <= REAL_PASSAGES else ("nprobe", 16)
        shared = [{name: round(least * 2 ** (step / 2))} for step in range(12)]
        kinds = ["SQ8", "SQfp16", "Flat"] if principal else ["SQfp16"]
        scans: list[list[Setting]] = [[{"own": kind}] for kind in kinds]
        return [*scans, shared] if principal else [shared, *scans]

    def search(
        self, text: str | None, vector: Any, principal: str | None, k: int, setting: Setting
    ) -> Hits:
        if vector is None:
            rows = self.lexical(text or "", principal)
        else:
            rows = self.dense(vector, principal, setting)
            rows = fuse(self.lexical(text, principal), rows) if text else rows
        return [(row, self.text(row)) for row in rows[:k]]

    def text(self, row: int) -> str:
        return str(self.searcher.doc(tantivy.DocAddress(0, row)).get_first("text"))

    def lexical(self, text: str, principal: str | None) -> list[int]:
        terms = [Query.term_query(self.schema, "text", t, "freq") for t in ANALYZER.analyze(text)]
        query = Query.boolean_query([(Occur.Should, term) for term in terms])
        if principal:
            reader = Query.term_query(self.schema, "readers", principal, "basic")
            readable = Query.const_score_query(reader, 0.0)
            query = Query.boolean_query([(Occur.Must, query), (Occur.Must, readable)])
        hits = self.searcher.search(query, DEPTH, count=False).hits
        return [place.doc for _, place in hits]

    def dense(self, vector: Any, principal: str | None, setting: Setting) -> list[int]:
        if "own" in setting:
            index, rows = self.own_index(principal, setting["own"])
            found = index.search(vector[None], DEPTH)[1][0]
            return list(rows[found[found >= 0]].tolist())
        is_graph = "efSearch" in setting
        kind: Any = faiss.SearchParametersHNSW if is_graph else faiss.SearchParametersIVF
        params = kind(**setting, sel=self.selector(principal) if principal else None)
        found = self.vectors.search(vector[None], DEPTH, params=params)[1][0]
        return list(found[found >= 0].tolist())

    def build_own_index(self, principal: str | None, kind: str) -> tuple[Any, Any]:
        rows = self.corpus.visible(principal or EVERYONE)
        return vector_index(kind, self.corpus.vectors()[rows]), rows

    def build_selector(self, principal: str) -> Any:
        readable = np.zeros(self.corpus.size, dtype=bool)
        readable[self.corpus.visible(principal)] = True
        selector: Any = faiss.IDSelectorBitmap
        return selector(np.packbits(readable, bitorder="little"))
