from pathlib import Path

import pytest

from jitresample.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """Runs `jitresample resize` in an empty folder, and returns its status and its lines of errors."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        try:
            status = main(["resize", *line.split()])
        except SystemExit as stop:
            status = stop.code
        return status, capfd.readouterr().err.splitlines()

    return run


@pytest.fixture
def refused(run):
    """Runs a command that must fail on its one file and leave nothing, and returns the cause."""

    def refused(line):
        before = sorted(Path().rglob("*"))
        status, (cause,) = run(line)
        assert (status, sorted(Path().rglob("*"))) == (1, before), cause
        return cause

    return refused
