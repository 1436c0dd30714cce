"""The engines that plait races. Each module has one class, `Engine`, which is a `Peer`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Protocol

from ..corpus import Batch, Corpus

DEPTH = 100
RRF_CONSTANT = 60

# How hard a dense search tries.
Setting = dict[str, Any]
# Rows and their texts, best first.
Hits = list[tuple[int, str]]


class Peer(Protocol):
    """A `principal` of None sees everything, so a peer then runs no filter at all."""

    def __init__(self, index: Path, corpus: Corpus) -> None:
        """Opens the index."""

    @staticmethod
    def build(index: Path, batches: Iterable[Batch], size: int) -> None:
        """Returns once the index is on disk and as fast as it gets."""

    def ladders(self, principal: str | None) -> list[list[Setting]]:
        """The ways to search vectors. Along each, both time and recall rise."""

    def search(
        self, text: str | None, vector: Any, principal: str | None, k: int, setting: Setting
    ) -> Hits:
        """By the words, the vector, or both fused, each to `DEPTH`."""
