"""The passages, queries, vectors and permissions that every engine is given."""

import gzip
import json
import random
import re
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
PACKAGES = ["linux-doc-6.12", "python3.11-doc", "perl-doc", "dict-gcide", "dict-wn", "dict-foldoc"]
SOURCES = ["doc/*/html/_sources/**/*.txt", "perl/**/*.pod", "dictd/*.dict.dz"]
REAL_PASSAGES = 200_000
PASSAGE_WORDS = 60
DIMENSION = 384
GROUPS = 200
BATCH = 5_000

# The principal that each caller holds, by the share of the passages that it may read.
SHARES = {"100%": "all", "10%": "tenth", "1%": "hundredth", "0.1%": "thousandth"}
EVERYONE = SHARES["100%"]

HEADING = re.compile(r"^([A-Z].*)\n[-=~^]{4,}$|^=head\d (.*)$", re.MULTILINE)
QUESTION = re.compile(r"\b(?:How|What|Why|When|Where|Which|Who|Can|Does|Is) [\w ,'()-]+\?")
IDENTIFIER = re.compile(r"(?<= )[A-Za-z]{2,}(?:_[A-Za-z0-9]+)+(?= )")

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Batch:
    rows: range
    texts: list[str]
    readers: list[list[str]]
    vectors: Floats


@dataclass(frozen=True)
class Corpus:
    """The first `size` rows of passages.txt, readers.txt and vectors.f32 in `folder`."""

    folder: Path
    size: int

    def batches(self) -> Iterator[Batch]:
        with (
            (self.folder / "passages.txt").open(encoding="utf-8") as texts,
            (self.folder / "readers.txt").open() as readers,
            (self.folder / "vectors.f32").open("rb") as vectors,
        ):
            for start in range(0, self.size, BATCH):
                count = min(BATCH, self.size - start)
                yield Batch(
                    range(start, start + count),
                    [line.rstrip("\n") for line in islice(texts, count)],
                    [line.split() for line in islice(readers, count)],
                    np.fromfile(vectors, np.float32, count * DIMENSION).reshape(count, DIMENSION),
                )

    def vectors(self) -> Floats:
        return read_vectors(self.folder / "vectors.f32")[: self.size]

    def visible(self, principal: str) -> NDArray[np.int64]:
        """The rows that a principal of `SHARES` may read."""
        rows: NDArray[np.int64] = np.load(self.folder / f"{principal}.npy")
        return rows[rows < self.size]


def lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines()


def write_lines(path: Path, rows: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8") as out:
        out.writelines(f"{row}\n" for row in rows)


def read_vectors(path: Path) -> Floats:
    return np.memmap(path, dtype=np.float32, mode="r").reshape(-1, DIMENSION).view(np.ndarray)


def unpack(folder: Path) -> Path:
    """Unpacks the Debian packages into `folder`, once, and gives their /usr/share."""
    if not (folder / "usr").exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "download", *PACKAGES], cwd=folder, check=True)
        for package in folder.glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, folder], check=True)
    return folder / "usr/share"


def documents(share: Path) -> Iterator[str]:
    for pattern in SOURCES:
        for path in sorted(share.glob(pattern)):
            stored = path.read_bytes()
            yield (gzip.decompress(stored) if path.suffix == ".dz" else stored).decode(
                errors="ignore"
            )


def split(texts: Iterator[str]) -> tuple[list[str], list[str]]:
    """Distinct passages, and distinct queries: the texts' own headings and questions."""
    passages: list[str] = []
    queries: list[str] = []
    for text in texts:
        # Rules and table borders are not words.
        words = [word for word in text.split() if re.search(r"[^\W_]", word)]
        starts = range(0, len(words) - PASSAGE_WORDS, PASSAGE_WORDS)
        passages += (" ".join(words[start : start + PASSAGE_WORDS]) for start in starts)
        queries += ("".join(groups) for groups in HEADING.findall(text))
        queries += QUESTION.findall(" ".join(words))
    distinct = {query.lower(): query for query in queries if 5 <= len(query.split()) <= 16}
    return list(dict.fromkeys(passages)), [" ".join(query.split()) for query in distinct.values()]


def embed(plait: Path, texts: list[str], target: Path) -> None:
    records, draft = target.with_suffix(".jsonl"), target.with_suffix(".draft")
    write_lines(records, [json.dumps({"id": str(n), "text": text}) for n, text in enumerate(texts)])
    command = [str(plait), "embed", str(records), "--model", MODEL]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process, draft.open("wb") as out:
        for line in process.stdout or []:
            out.write(np.array(json.loads(line)["vector"], dtype=np.float32).tobytes())
    if process.returncode:
        raise SystemExit("plait embed stopped; its message is above")
    records.unlink()
    draft.rename(target)


def prepare(data: Path, plait: Path) -> None:
    """Writes the real passages and the queries into `data`, with their vectors, once."""
    if (data / "passages.f32").exists():
        return
    passages, queries = split(documents(unpack(data / "debian")))
    draw = random.Random(0)
    draw.shuffle(queries)
    passages = draw.sample(passages, REAL_PASSAGES)
    identifiers = sorted({found for text in passages for found in IDENTIFIER.findall(text)})
    write_lines(data / "identifiers.txt", draw.sample(identifiers, 2_000))
    for name, texts in {"queries": queries, "passages": passages}.items():
        write_lines(data / f"{name}.txt", texts)
        embed(plait, texts, data / f"{name}.f32")


def assemble(data: Path, size: int) -> Corpus:
    """A corpus of `size` passages. Past the real ones, each is made of halves of two real ones, and
    its vector is their vectors' normalised sum. Readers are drawn at random."""
    folder = data / str(size) / "corpus"
    if (folder / "readers.txt").exists():
        return Corpus(folder, size)
    folder.mkdir(parents=True, exist_ok=True)
    texts, vectors = lines(data / "passages.txt"), read_vectors(data / "passages.f32")
    draw, half = np.random.default_rng(0), PASSAGE_WORDS // 2
    pairs = draw.integers(len(texts), size=(max(0, size - len(texts)), 2))
    halves = [(" ".join(words[:half]), " ".join(words[half:])) for words in map(str.split, texts)]
    made_up = (f"{halves[a][0]} {halves[b][1]}" for a, b in pairs.tolist())
    write_lines(folder / "passages.txt", chain(texts[:size], made_up))
    with (folder / "vectors.f32").open("wb") as out:
        vectors[:size].tofile(out)
        for start in range(0, len(pairs), BATCH):
            sums = vectors[pairs[start : start + BATCH]].sum(axis=1)
            (sums / np.linalg.norm(sums, axis=1, keepdims=True)).tofile(out)

    readers = [f"group{group}" for group in draw.integers(GROUPS, size=size).tolist()]
    for share, principal in SHARES.items():
        rows = np.sort(draw.permutation(size)[: round(size * float(share[:-1]) / 100)])
        np.save(folder / f"{principal}.npy", rows)
        for row in rows.tolist():
            readers[row] += f" {principal}"
    write_lines(folder / "readers.txt", readers)
    return Corpus(folder, size)
