"""Runs the binary that the environment variable PLAIT names."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def plait(tmp_path_factory: pytest.TempPathFactory) -> Callable[..., str]:
    """Gives a command's standard output, and fails the test if the command fails."""
    if "PLAIT" not in os.environ:
        pytest.exit("set PLAIT to the path of the plait binary, such as target/debug/plait", 2)
    binary = Path(os.environ["PLAIT"]).resolve()
    cache = tmp_path_factory.mktemp("cache")
    environment = os.environ | {"PLAIT_CACHE": str(cache)}

    def run(*arguments: object) -> str:
        command = [str(binary), *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
