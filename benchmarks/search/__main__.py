"""Times plait beside Qdrant Edge, LanceDB, tantivy with faiss, and bm25s, and writes the table and
the plot of docs/benchmarks.md. It needs Debian 12, whose packages are the text.

    pip install . -r benchmarks/search/requirements.txt
    python -m benchmarks.search
    python -m benchmarks.search --passages 2000000

The first run builds plait and embeds the passages. They are kept under target/.
"""

import argparse
import json
from collections import defaultdict
from contextlib import ExitStack
from typing import Any

from . import report
from .corpus import EVERYONE, REAL_PASSAGES, Corpus, assemble, prepare
from .engines import BM25S, DATA, GUESTS, HYBRID_PEERS, MODULES, PLAIT, Engine, build_plait
from .races import AUTO, ONE_THREAD, Races
from .recall import tune

EMBEDDED_PASSAGES = 2_000


def build(name: str, corpus: Corpus, races: Races) -> dict[str, Any]:
    """Builds an engine's index, and finds its settings."""
    with Engine(name, corpus) as engine:
        seconds = engine.build()
        built: dict[str, Any] = {
            "build": {"value": seconds},
            "build memory": {"value": engine.peak_megabytes()},
            "disk": {"value": engine.disk_megabytes()},
        }
    if name != BM25S and corpus.size <= REAL_PASSAGES:
        with Engine(name, Corpus(corpus.folder, EMBEDDED_PASSAGES), "embedded") as engine:
            built["build from text"] = {"value": engine.build(embed=True)}
    if name in HYBRID_PEERS:
        with Engine(name, corpus) as engine:
            engine.open()
            built["settings"] = {share: tune(engine, it) for share, it in races.truths.items()}
    return built


def run(names: list[str], corpus: Corpus, races: Races, keep: list[str]) -> None:
    figures, settings = races.figures, defaultdict[str, Any](lambda: defaultdict(dict))
    for name in names:
        note = corpus.folder.parent / f"{name}.json"
        if name not in keep or not note.exists():
            note.write_text(json.dumps(build(name, corpus, races)))
        built = json.loads(note.read_text())
        print(name, built)
        settings[name].update(built.pop("settings", {}))
        for measurement, numbers in built.items():
            figures.setdefault(measurement, {})[name] = numbers

    with ExitStack() as stack:
        engines = {name: stack.enter_context(Engine(name, corpus)) for name in names}
        engines[AUTO] = stack.enter_context(Engine(PLAIT, corpus))
        engines[ONE_THREAD] = stack.enter_context(Engine(PLAIT, corpus, threads=1))
        for guest, (_, host) in GUESTS.items():
            if host in names and corpus.size <= REAL_PASSAGES:
                engines[guest] = stack.enter_context(Engine(guest, corpus))
                settings[guest] = settings[host]
        opening = {name: engine.open() for name, engine in engines.items()}
        # plait reads its files when it first needs them, so its first search is shown too.
        first = engines[PLAIT].search("hybrid", [EVERYONE], races.take(1))[0][0]
        figures["open"] = {PLAIT: {"value": opening[PLAIT] * 1000}}
        figures["first search"] = {PLAIT: {"value": first * 1000}}
        races.hybrid(engines, settings)
        figures["memory"] = {
            name: {"value": engines[name].peak_megabytes()} for name in names if name != BM25S
        }
        if corpus.size <= REAL_PASSAGES:
            races.lexical(engines)
            races.from_text(engines)
            races.callers(engines[PLAIT], engines[AUTO])


def main() -> None:
    names = {PLAIT: PLAIT} | {module: name for name, module in MODULES.items()}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--passages", type=int, default=REAL_PASSAGES)
    parser.add_argument("--peers", nargs="*", choices=MODULES.values(), default=MODULES.values())
    parser.add_argument("--keep", nargs="+", choices=names, default=[], help="do not build again")
    options = parser.parse_args()

    prepare(DATA, build_plait())
    corpus = assemble(DATA, options.passages)
    races = Races(DATA, corpus)
    chosen = [names[key] for key in (PLAIT, *options.peers)]
    run(chosen, corpus, races, [names[key] for key in options.keep])
    report.publish(str(corpus.size), races.figures)


if __name__ == "__main__":
    main()
