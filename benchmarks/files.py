"""Measures how plait reads and syncs files.

    cargo build --release
    python benchmarks/files.py sync               a sync of 50,000 unchanged files
    python benchmarks/files.py memory             peak memory as the input grows tenfold
    python benchmarks/files.py reading FILE...    reading against the rest of indexing
    python benchmarks/files.py pdf FILE...        the share of pdftotext's words that plait gets

Each exits with 1 if it misses its target. `pdf` needs Debian's poppler-utils.
"""

import argparse
import gzip
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
WORDS = [f"w{number:x}" for number in range(20_000)]

SYNC_FILES = 50_000
SYNC_SECONDS = 2.0
MEMORY_GROWTH = 1.5
PDF_SHARE = 0.98


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mib: float
    report: dict[str, int]


@dataclass(frozen=True)
class Plait:
    binary: Path
    scratch: Path

    def index(self, name: str, *arguments: str | Path) -> Cost:
        command = [self.binary, "index", "--json", "--index", self.scratch / name, *arguments]
        started = time.perf_counter()
        with tempfile.TemporaryFile() as output:
            process = subprocess.Popen(command, stdout=output)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            if status != 0:
                sys.exit(f"failed: {command}")
            output.seek(0)
            cpu_seconds = usage.ru_utime + usage.ru_stime
            return Cost(seconds, cpu_seconds, usage.ru_maxrss / 1024, json.load(output))

    def get(self, name: str, document: str) -> str:
        command: list[str | Path] = [self.binary, "get", "--index", self.scratch / name, document]
        return subprocess.check_output(command).decode()


def sync(plait: Plait, _: argparse.Namespace) -> bool:
    folder = plait.scratch / "drive"
    for number in range(SYNC_FILES):
        path = folder / f"{number // 100}" / f"{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"Note {number}")
    # A file that was written just now is always read again.
    time.sleep(2)
    plait.index("index", folder, "--model", "none")
    best = min((plait.index("index", folder) for _ in range(3)), key=lambda cost: cost.seconds)
    unchanged = best.report["unchanged"]
    print(f"{unchanged} unchanged files: {best.seconds:.2f} s, {best.cpu_seconds:.2f} s of CPU")
    return unchanged == SYNC_FILES and best.seconds < SYNC_SECONDS


def memory(plait: Plait, arguments: argparse.Namespace) -> bool:
    peaks = []
    for records in (arguments.records, 10 * arguments.records):
        path = plait.scratch / f"{records}.csv"
        chance = random.Random(0)
        with path.open("w") as file:
            file.write("id,text\n")
            for number in range(records):
                file.write(f"{number},{' '.join(chance.choices(WORDS, k=arguments.words))}\n")
        peaks.append(plait.index(f"index-{records}", path, "--model", "none").peak_mib)
        print(f"{records} records, {path.stat().st_size / 2**20:.0f} MiB: peak {peaks[-1]:.0f} MiB")
    return peaks[1] <= MEMORY_GROWTH * peaks[0]


def reading(plait: Plait, arguments: argparse.Namespace) -> bool:
    """A dry run reads and chunks a file, so its cost bounds that of reading from above."""
    is_met = True
    for number, path in enumerate(arguments.files):
        read = plait.index(f"{number}", path, "--dry-run").cpu_seconds
        model = ["--model", arguments.model] if arguments.model else []
        rest = plait.index(f"{number}", path, *model).cpu_seconds - read
        print(f"{path.name}: reading {read:.2f} s of CPU, the rest {rest:.2f} s")
        is_met &= read < rest
    return is_met


def words(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", unicodedata.normalize("NFKC", text)))


def pdf(plait: Plait, arguments: argparse.Namespace) -> bool:
    shares = []
    for number, path in enumerate(arguments.files):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        theirs = words(subprocess.check_output(["pdftotext", "-", "-"], input=data).decode())
        plait.index(f"{number}", path, "--model", "none", "--prefix", "pdf")
        ours = words(plait.get(f"{number}", f"pdf/{path.name}"))
        shares.append((theirs & ours).total() / theirs.total())
        print(f"{path.name}: {shares[-1]:.2%} of {theirs.total()} words", flush=True)
    return min(shares) >= PDF_SHARE


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    measures = {measure.__name__: measure for measure in (sync, memory, reading, pdf)}
    parser.add_argument("measure", choices=measures)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--plait", type=Path, default=TARGET / "release" / "plait")
    parser.add_argument("--model", help="for `reading` (default: plait's own)")
    parser.add_argument("--records", type=int, default=100_000, help="the smaller `memory` input")
    parser.add_argument("--words", type=int, default=50, help="in each record for `memory`")
    arguments = parser.parse_intermixed_args()
    if arguments.measure in ("reading", "pdf") and not arguments.files:
        parser.error("name the files to measure")
    with tempfile.TemporaryDirectory() as scratch:
        is_met = measures[arguments.measure](Plait(arguments.plait, Path(scratch)), arguments)
    sys.exit(0 if is_met else "the target was missed")


if __name__ == "__main__":
    main()
