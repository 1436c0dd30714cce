"""The package as a whole: its names, types, command and documentation."""

import inspect
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest
from support import COMMAND, ROOT, script

import plait

EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("crates/*/README.md")]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if EXAMPLE.search(page.read_text(encoding="utf-8"))],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_the_examples_of_a_page_run_in_order(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copytree(ROOT / "examples/kb", tmp_path / "docs")
    source = "\n".join(EXAMPLE.findall(page.read_text(encoding="utf-8")))
    # A line that ends in `# => value` must give that value.
    checked = re.sub(
        r"^( *)(\S.*?)  # => (.*)$",
        r"\1assert (it := (\2)) == (\3), it",
        source,
        flags=re.MULTILINE,
    )
    script(checked, tmp_path)


def test_the_stub_matches_the_native_module(tmp_path):
    source = str(ROOT / "crates/plait-python/python")
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "mypy.stubtest",
            "--mypy-config-file",
            ROOT / "pyproject.toml",
            "plait._native",
        ],
        cwd=ROOT,
        env=os.environ | {"MYPYPATH": source},
        capture_output=True,
        check=False,
        text=True,
    )
    assert done.returncode == 0, done.stdout


def test_every_public_name_is_described():
    public = [getattr(plait, name) for name in plait.__all__]
    public += [it for name, it in vars(plait.Index).items() if not name.startswith("_")]
    assert [it for it in public if not inspect.getdoc(it)] == []


def test_importing_plait_imports_no_heavy_package(tmp_path):
    source = "import plait; plait.Index; print({'numpy', 'pandas', 'asyncio'} & set(sys.modules))"
    assert script(source, tmp_path) == "set()\n"


def test_the_command_has_the_native_statuses(kb_path):
    def run(*arguments):
        return subprocess.run(
            [*COMMAND, *arguments, "--index", kb_path], capture_output=True, check=False
        )

    assert run("--version").stdout.decode() == f"plait {plait.__version__}\n"
    assert [run("get", id).returncode for id in ("kb/tokens.md", "absent")] == [0, 1]
    assert run("search", "--no-such=1", "a", "b").returncode == 2
    assert b"_plait()" in run("completions", "bash").stdout


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_ends_the_command(tmp_path):
    # A background job starts with the signal ignored, and would pass that on.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    arguments = ["index", "-", "--model", "none", "--index", tmp_path / "kb"]
    with subprocess.Popen([*COMMAND, *arguments], stdin=subprocess.PIPE) as process:
        # More than a pipe holds, so that the command is known to be reading.
        process.stdin.write(b"\n" * (1 << 20))
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
