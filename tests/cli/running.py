"""Ways to run the command: in this process for its output, or as a real one for its ending."""

import os
import subprocess
import sys
import warnings
from dataclasses import dataclass

import pytest

from foldwise.cli.main import main


@dataclass
class Ending:
    status: int
    out: str
    err: str


def run_here(capfd, *arguments):
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        patch.setattr(sys, "argv", ["foldwise", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
    return Ending(ending.value.code, *capfd.readouterr())


def start(*arguments, env=None, prelude="", **options):
    """A real process. `prelude` is Python that runs in it first."""
    program = f"{prelude}\nfrom foldwise.cli.main import main\nmain()"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return subprocess.Popen(command, env=os.environ | (env or {}), **pipes | options)


def finish(process, stdin=None):
    out, err = process.communicate(stdin, timeout=300)
    return Ending(
        process.returncode, (out or b"").decode(errors="replace"), err.decode(errors="replace")
    )
