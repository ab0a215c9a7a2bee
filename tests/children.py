"""Runs test code in a new interpreter, where a crash or a hang fails one test and ends no run."""

import functools
import os
import signal
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
#: How many times as long as usual a child may take. An emulator needs more.
PATIENCE = float(os.environ.get("TEST_PATIENCE", 1))


def run(command, *, env=None, cwd=CHECKOUT, timeout=120):
    """The output of a command that must succeed in time. None in `env` removes a variable."""
    variables = {name: str(value) for name, value in (os.environ | (env or {})).items() if value is not None}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=cwd, env=variables, text=True, start_new_session=True, **pipes) as child:
        try:
            output = child.communicate(timeout=timeout * PATIENCE)[0]
        except subprocess.TimeoutExpired:
            if hasattr(os, "killpg"):
                os.killpg(child.pid, signal.SIGABRT)  # makes faulthandler say where each thread is
            else:
                child.kill()
            raise AssertionError(f"hung:\n{child.communicate()[0]}") from None
    assert child.returncode == 0, f"ended with status {child.returncode}:\n{output}"
    return output


def python_calling(function, *arguments, **named):
    """The command that calls a function of a test module. Arguments travel as their `repr`."""
    call = f"inspect.unwrap({function.__name__})(*{arguments!r}, **{named!r})"
    code = f"import inspect; from {function.__module__} import {function.__name__}; {call}"
    return [sys.executable, "-X", "faulthandler", "-c", code]


def in_child(test):
    """Runs the body of a test in a new interpreter, which must also exit cleanly."""

    @functools.wraps(test)
    def parent(**parameters):
        run(python_calling(test, **parameters))

    return parent
