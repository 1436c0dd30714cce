"""Prints the licences of the crates that plait is built from, to ship with a program or a wheel.

Fails if a crate cannot be used under the licences below.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
# None of these puts a condition on the program that links the crate, beyond a notice.
ACCEPTED = {
    "Apache-2.0",
    "Apache-2.0 WITH LLVM-exception",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "CDLA-Permissive-2.0",
    "ISC",
    "MIT",
    "MPL-2.0",
    "Unicode-3.0",
    "Zlib",
}
NOTICE = re.compile("licen[cs]e|copying|copyright|notice", re.IGNORECASE)


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], cwd=ROOT, encoding="utf-8")


def linked() -> list[dict[str, Any]]:
    """Other people's crates in a build for this machine."""
    tree = cargo("tree", "--workspace", "--edges=normal,no-proc-macro", "--prefix=none")
    names = {tuple(line.split()[:2]) for line in tree.splitlines()}
    crates = json.loads(cargo("metadata", "--format-version=1"))["packages"]
    return [it for it in crates if it["source"] and (it["name"], f"v{it['version']}") in names]


def is_accepted(expression: str) -> bool:
    """Reads `A OR B AND C` as `(A OR B) AND C`, which is the stricter reading."""
    parts = re.sub("[()]", "", expression).split(" AND ")
    return all(ACCEPTED.intersection(re.split(r" OR | ?/ ?", part)) for part in parts)


def main() -> None:
    sections = ["plait is built from these crates. Each one's source is on crates.io.\n"]
    holders = defaultdict(list)
    for crate in linked():
        name, licence = f"{crate['name']} {crate['version']}", crate["license"] or "no licence"
        if not is_accepted(licence):
            sys.exit(f"{name} has {licence}; use another crate, or accept that in {__file__}")
        sections.append(f"{name}: {licence}")
        # Crates that bundle C keep its licence in a folder of its own.
        for path in sorted(Path(crate["manifest_path"]).parent.rglob("*")):
            if NOTICE.match(path.name) and path.is_file() and path.suffix != ".rs":
                holders[path.read_text("utf-8", "replace").strip()].append(name)
    sections += (f"\n==== {', '.join(names)}\n\n{text}" for text, names in holders.items())
    sys.stdout.buffer.write("\n".join([*sections, ""]).encode())


if __name__ == "__main__":
    main()
