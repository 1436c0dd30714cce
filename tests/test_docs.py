"""The manual: its links resolve, its flags exist, and the README's and the guides' commands run.

A page's `sh` blocks run in order in one shell, beside a copy of `examples`. A `text` block that
follows one is its output, where `…` stands for anything and white space does not count. A line that
ends in `# status N` must exit with N. A block after `<!-- not run: WHY -->` is left out.
"""

import functools
import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("crates/*/README.md")])
WALKTHROUGHS = [ROOT / "README.md", *sorted(ROOT.glob("docs/guides/*.md"))]

BLOCK = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
EXAMPLE = re.compile(
    r"^(?P<skip><!-- not run: [^\n]+ -->\n)?```sh\n(?P<commands>.*?)^```\n"
    r"(?:\n```text\n(?P<output>.*?)^```)?",
    re.MULTILINE | re.DOTALL,
)
END_OF_BLOCK = "end of block\n"


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def read(page):
    return page.read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each(PAGES)
def test_links_resolve(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\(([^)\s]+)\)", BLOCK.sub("", read(page)))
    assert [link for link in links if "://" not in link and not resolves(link)] == []


def test_the_readme_lists_every_page():
    readme = read(ROOT / "README.md")
    pages = [page.relative_to(ROOT).as_posix() for page in ROOT.glob("docs/**/*.md")]
    assert [page for page in pages if f"({page})" not in readme] == []


def test_every_flag_that_is_shown_with_a_command_exists(plait):
    commands = "|".join(re.findall(r"^  ([a-z]+)  ", plait("--help"), re.MULTILINE))
    flags_of = functools.cache(lambda command: re.findall(r"--[\w-]+", plait(command, "--help")))
    unknown = [
        (page.name, command, flag)
        for page in PAGES
        for command, rest in re.findall(rf"\bplait ({commands})\b([^`\n#|)]*)", read(page))
        for flag in re.findall(r" (--\w[\w-]*)", rest)
        if flag not in flags_of(command)
    ]
    assert unknown == []


def examples(page):
    return [it for it in EXAMPLE.finditer(read(page)) if not it["skip"]]


@each([page for page in WALKTHROUGHS if examples(page)])
def test_the_commands_run_and_print_what_is_shown(page, environment, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    blocks = examples(page)
    script = "".join(f"{block['commands']}printf '{END_OF_BLOCK}'\n" for block in blocks)
    printed = run(script, tmp_path, environment).split(END_OF_BLOCK)
    for block, output in zip(blocks, printed, strict=False):
        if block["output"]:
            parts = "".join(block["output"].split()).split("…")
            pattern = ".*".join(map(re.escape, parts))
            assert re.fullmatch(pattern, "".join(output.split())), f"{block[0]}\n\n{output}"


def run(script, folder, environment):
    """Gives all that the script prints. The binary stands in for `cargo run`, and a free port for 7700."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    script = script.replace("cargo run --release --", "plait").replace("127.0.0.1:7700", address)
    script = re.sub(
        r"^(.*)  # status (\d)$", r"s=0; \1 || s=$?; test $s = \2", script, flags=re.MULTILINE
    )
    log = folder / ".log"
    with log.open("w") as out:
        shell = subprocess.Popen(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=folder,
            env=environment | {"PLAIT_LISTEN": address},
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=out,
            start_new_session=True,
        )
        try:
            status = shell.wait(600)
        finally:
            # A server may still be running in the background.
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    printed = log.read_text(encoding="utf-8")
    assert status == 0, printed
    # These lines come when they will: from a server in the background, or on a slow machine.
    return re.sub(r"^(serving|indexing:) .*\n", "", printed, flags=re.MULTILINE)
