"""Runs the binary that the environment variable PLAIT names."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def environment(tmp_path_factory: pytest.TempPathFactory) -> dict[str, str]:
    """Has that binary as `plait` on the path, with a cache of its own."""
    if "PLAIT" not in os.environ:
        pytest.exit("set PLAIT to the path of the plait binary, such as target/debug/plait", 2)
    programs, cache = tmp_path_factory.mktemp("bin"), tmp_path_factory.mktemp("cache")
    (programs / "plait").symlink_to(Path(os.environ["PLAIT"]).resolve())
    path = f"{programs}{os.pathsep}{os.environ['PATH']}"
    return os.environ | {"PATH": path, "PLAIT_CACHE": str(cache)}


@pytest.fixture(scope="session")
def plait(environment: dict[str, str]) -> Callable[..., str]:
    """Gives a command's standard output, and fails the test if the command fails."""

    def run(*arguments: object) -> str:
        command = ["plait", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
