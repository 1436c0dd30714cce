"""Measures how plait reads files.

    cargo build --release
    python benchmarks/files.py reading FILE...    reading against the rest of indexing
    python benchmarks/files.py pdf FILE...        the share of pdftotext's words that plait gets

Each exits with 1 if it misses its target. `pdf` needs Debian's poppler-utils.
"""

import argparse
import gzip
import os
import re
import subprocess
import sys
import tempfile
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")

PDF_SHARE = 0.98


@dataclass(frozen=True)
class Plait:
    binary: Path
    scratch: Path

    def index(self, name: str, *arguments: str | Path) -> float:
        """Gives the seconds of CPU time."""
        command = [self.binary, "index", "--index", self.scratch / name, *arguments]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        return usage.ru_utime + usage.ru_stime if status == 0 else sys.exit(f"failed: {command}")

    def get(self, name: str, document: str) -> str:
        command: list[str | Path] = [self.binary, "get", "--index", self.scratch / name, document]
        return subprocess.check_output(command).decode()


def reading(plait: Plait, arguments: argparse.Namespace) -> bool:
    """A dry run reads and chunks a file, so its cost bounds that of reading from above."""
    is_met = True
    for number, path in enumerate(arguments.files):
        read = plait.index(f"{number}", path, "--dry-run")
        model = ["--model", arguments.model] if arguments.model else []
        rest = plait.index(f"{number}", path, *model) - read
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
    measures = {measure.__name__: measure for measure in (reading, pdf)}
    parser.add_argument("measure", choices=measures)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--plait", type=Path, default=TARGET / "release" / "plait")
    parser.add_argument("--model", help="for `reading` (default: plait's own)")
    arguments = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as scratch:
        is_met = measures[arguments.measure](Plait(arguments.plait, Path(scratch)), arguments)
    sys.exit(0 if is_met else "the target was missed")


if __name__ == "__main__":
    main()
