"""Times whole `plait` processes with the default model: one that indexes Python's documentation,
and then one for each of its questions. It adds its rows to docs/benchmarks.md.

    python -m benchmarks.search.one_shot
"""

import argparse
import re
import shutil
import subprocess
import time
from pathlib import Path

from . import report
from .corpus import unpack
from .engines import DATA, PLAIT, build_plait
from .races import summary

SEARCHES = 40


def timed(*command: str | Path) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    # 1 says that there is no evidence, which is an answer too.
    if done.returncode not in (0, 1):
        raise SystemExit(done.stderr)
    return time.perf_counter() - start


def main() -> None:
    argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    ).parse_args()
    plait, index = build_plait(), DATA / "python.plait"
    docs = unpack(DATA / "debian") / "doc/python3.11/html/_sources"
    faq = "".join(path.read_text(encoding="utf-8") for path in sorted(docs.glob("faq/*.txt")))
    questions = re.findall(r"^(\w.*\?)\n---", faq, re.MULTILINE)[:SEARCHES]

    # The model is downloaded and packed once, which is no part of either time.
    timed(plait, "search", "--in", docs / "about.rst.txt", "authors")
    shutil.rmtree(index, ignore_errors=True)
    indexing = timed(plait, "index", docs, "--index", index)
    seconds = [timed(plait, "search", question, "--index", index) for question in questions]
    figures = {"index": {PLAIT: {"value": indexing}}, "search": {PLAIT: summary(seconds)}}
    report.publish("one-shot", figures)


if __name__ == "__main__":
    main()
