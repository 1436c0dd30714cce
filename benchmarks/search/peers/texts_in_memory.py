"""tantivy and faiss again, with all texts held in a Python list, so that none is fetched."""

from pathlib import Path

from ..corpus import Corpus, lines
from . import tantivy_faiss


class Engine(tantivy_faiss.Engine):
    def __init__(self, index: Path, corpus: Corpus) -> None:
        super().__init__(index, corpus)
        self.texts = lines(corpus.folder / "passages.txt")

    def text(self, row: int) -> str:
        return self.texts[row]
