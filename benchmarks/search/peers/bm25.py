"""bm25s with its compiled back end, a mask for each caller, and the texts in memory. Words only."""

import functools
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import bm25s
import numpy as np
import Stemmer

from ..corpus import Batch, Corpus, Floats, lines
from . import DEPTH, Hits, Setting

STEMMER = Stemmer.Stemmer("english")
STOP_WORDS = frozenset(bm25s.stopwords.STOPWORDS_EN)
WORD = re.compile(r"\w\w+")


class Engine:
    def __init__(self, index: Path, corpus: Corpus) -> None:
        self.index = bm25s.BM25.load(index)
        self.corpus, self.texts = corpus, lines(corpus.folder / "passages.txt")
        self.mask = functools.cache(self.build_mask)

    @staticmethod
    def build(index: Path, batches: Iterable[Batch], size: int) -> None:
        texts = [text for batch in batches for text in batch.texts]
        tokens = bm25s.tokenize(texts, stopwords="en", stemmer=STEMMER, show_progress=False)
        built = bm25s.BM25(k1=1.2, backend="numba")
        built.index(tokens, show_progress=False)
        built.save(index)

    def ladders(self, principal: str | None) -> list[list[Setting]]:
        return []

    def search(
        self, text: str | None, vector: Any, principal: str | None, k: int, setting: Setting
    ) -> Hits:
        # The same terms as `bm25s.tokenize` gives, without its cost for each call.
        words = [word for word in WORD.findall((text or "").lower()) if word not in STOP_WORDS]
        terms = self.index.get_tokens_ids(STEMMER.stemWords(words))
        if not terms:
            return []
        mask = self.mask(principal) if principal else None
        depth = min(DEPTH, self.corpus.size)
        found = self.index.retrieve([terms], k=depth, weight_mask=mask, show_progress=False)
        best = found.documents[0, :k][found.scores[0, :k] > 0]
        return [(row, self.texts[row]) for row in best.tolist()]

    def build_mask(self, principal: str) -> Floats:
        mask = np.zeros(self.corpus.size, dtype=np.float32)
        mask[self.corpus.visible(principal)] = 1
        return mask
