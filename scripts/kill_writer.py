#!/usr/bin/env python3
"""Kills plait's writers with SIGKILL at random moments, and checks what each leaves behind.

After every kill the index must open and pass `plait check`, hold every write that was
acknowledged, and show each document either wholly as it was or wholly as it was to become.
"""

import argparse
import json
import math
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

IDS = [f"doc{number}" for number in range(40)]
READERS = ["group:a", "group:b"]


@dataclass(frozen=True)
class Document:
    """What searches show of a document."""

    words: tuple[str, ...]
    reader: str
    # Between its own vector and the first axis, in hundredths of a radian.
    angle: int | None


State = dict[str, Document]


@dataclass(frozen=True)
class Write:
    """A command, and the state that it should lead to."""

    arguments: list[str]
    after: State


class Index:
    """An index, seen only through the command."""

    def __init__(self, plait: Path, folder: Path) -> None:
        self.command = [str(plait), "--index", str(folder / "index"), "--json"]
        self.records = folder / "records.jsonl"
        self.axis = folder / "axis.jsonl"
        self.axis.write_text(json.dumps({"id": "axis", "text": "axis", "vector": [1, 0]}))

    def run(self, *arguments: str) -> Any:
        done = subprocess.run(
            [*self.command, *arguments], check=False, capture_output=True, text=True
        )
        if done.returncode not in (0, 1):
            sys.exit(f"plait {' '.join(arguments)} failed: {done.stderr}")
        return json.loads(done.stdout)

    def run_for(self, seconds: float, arguments: list[str]) -> bool:
        """Kills the command after `seconds`, and says whether it had finished by then."""
        with subprocess.Popen([*self.command, *arguments], stdout=subprocess.DEVNULL) as writer:
            time.sleep(seconds)
            writer.send_signal(signal.SIGKILL)
        if writer.returncode not in (0, -signal.SIGKILL):
            sys.exit(f"plait {arguments[0]} failed with status {writer.returncode}")
        return writer.returncode == 0

    def state(self) -> State:
        """Every document, put together from its passages in both branches."""
        state: State = {}
        for reader in READERS:
            search = ["search", "--as", reader, "-k", "10000", "--mode"]
            dense = self.run(*search, "dense", "--queries", str(self.axis))["hits"]
            angles = {hit["document"]: round(100 * math.acos(hit["score"])) for hit in dense}
            words: dict[str, list[str]] = defaultdict(list)
            for hit in sorted(self.run(*search, "lexical", "kelp")["hits"], key=start):
                words[hit["document"]] += hit["text"].split()
            for name in words.keys() | angles.keys():
                if name in state:
                    sys.exit(f"{name} is shown to both readers")
                state[name] = Document(tuple(words[name]), reader, angles.get(name))
        return state


def start(hit: dict[str, int]) -> int:
    return hit["start"]


def upsert(index: Index, before: State, rng: random.Random) -> Write:
    after, lines = dict(before), []
    for name in rng.sample(IDS, rng.randint(1, len(IDS))):
        edition, reader = rng.getrandbits(32), rng.choice(READERS)
        parts = range(rng.randint(1, 8))
        text = "\n\n".join(f"kelp {name} {edition} {part} kelp reef tide." for part in parts)
        angle = rng.choice([None, rng.randint(20, 150)])
        vector = angle and [math.cos(angle / 100), math.sin(angle / 100)]
        # A source that names new readers each time overrides what `plait access` set.
        allow = [reader, f"edition:{edition}"]
        lines.append(json.dumps({"id": name, "text": text, "allow": allow, "vector": vector}))
        after[name] = Document(tuple(text.split()), reader, angle)
    index.records.write_text("\n".join(lines))
    return Write(["index", str(index.records), "--model", "none", "--chunk-tokens", "32"], after)


def random_write(index: Index, before: State, rng: random.Random) -> Write:
    kind = rng.choice(["index", "index", "index", "delete", "access", "compact"])
    if kind == "index" or not before:
        return upsert(index, before, rng)
    if kind == "compact":
        return Write([kind], before)
    names = rng.sample(sorted(before), rng.randint(1, len(before)))
    if kind == "delete":
        return Write([kind, *names], {name: before[name] for name in before if name not in names})
    reader = rng.choice(READERS)
    changed = {name: replace(before[name], reader=reader) for name in names}
    return Write([kind, *names, "--allow", reader], before | changed)


def verify(index: Index, before: State, after: State) -> State:
    """Gives the index's state, which must lie between `before` and `after`."""
    report = index.run("check")
    if report["problems"] or report["rebuilt_segments"]:
        sys.exit(f"the check found damage: {report}")
    found = index.state()
    for name in IDS:
        if found.get(name) not in (before.get(name), after.get(name)):
            sys.exit(f"{name} is {found.get(name)}, not {before.get(name)} or {after.get(name)}")
    return found


def kill_repeatedly(index: Index, kills: int, rng: random.Random) -> Counter[str]:
    first = upsert(index, {}, rng)
    index.run(*first.arguments)
    state = verify(index, first.after, first.after)
    # For each command, about how long it runs. Kills fall anywhere in that time.
    seconds: dict[str, float] = defaultdict(lambda: 0.05)
    outcomes: Counter[str] = Counter()
    while outcomes.total() - outcomes["acknowledged"] < kills:
        write = random_write(index, state, rng)
        kind = write.arguments[0]
        if index.run_for(rng.uniform(0, seconds[kind]), write.arguments):
            state = verify(index, write.after, write.after)
            outcome = "acknowledged"
            seconds[kind] *= 0.8
        else:
            state = verify(index, state, write.after)
            outcome = (
                "killed, with the new state" if state == write.after else "killed, with the old"
            )
            outcome = "killed while compacting" if kind == "compact" else outcome
            seconds[kind] *= 1.1
        outcomes[outcome] += 1
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kills", nargs="?", type=int, default=200, help="default: 200")
    parser.add_argument("--plait", type=Path, default="target/release/plait", help="the binary")
    parser.add_argument("--seed", type=int, default=0, help="fixes the writes, not the timing")
    arguments = parser.parse_args()
    if not arguments.plait.is_file():
        sys.exit(f"there is no {arguments.plait}; run `cargo build --release`, or pass --plait")
    with tempfile.TemporaryDirectory() as folder:
        index = Index(arguments.plait.resolve(), Path(folder))
        outcomes = kill_repeatedly(index, arguments.kills, random.Random(arguments.seed))
    print(f"the index survived {arguments.kills} kills")
    for outcome, count in sorted(outcomes.items()):
        print(f"{count:>5} {outcome}")


if __name__ == "__main__":
    main()
