"""The package installed outside the checkout, on the oldest and the newest Python and dependencies."""

import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

from tests.children import CHECKOUT, run

pytestmark = pytest.mark.slow

PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
#: The first release that each unconditional requirement allows.
OLDEST = [each.replace(">=", "==") for each in PROJECT["dependencies"] if re.fullmatch(r"\w+>=[\d.]+", each)]

# Runs the installed package, and only the tests' helpers from the checkout.
SMOKE_TEST = f"""
import sys
import jitresample
assert "site-packages" in jitresample.__file__, jitresample.__file__
sys.path.append({str(CHECKOUT)!r})
from tests import problems
for seed in range(25):
    problems.Problem.draw(seed).check()
print("25 passed")
"""


def python(version):
    """The interpreter that a variable such as PYTHON3_13 names, or else one on PATH."""
    if version == "{}.{}".format(*sys.version_info):
        return sys.executable
    found = shutil.which(os.environ.get("PYTHON" + version.replace(".", "_"), f"python{version}"))
    if not found or subprocess.run([found, "-c", ""], capture_output=True, check=False).returncode:
        pytest.skip(f"Python {version} is not installed")
    return found


@pytest.fixture
def repository(tmp_path):
    """A git repository that holds the work tree as it is now."""
    folder = tmp_path / "repository"
    files = run(["git", "ls-files", "--cached", "--others", "--exclude-standard"]).splitlines()
    for name in filter(lambda name: (CHECKOUT / name).is_file(), files):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-verify", "--message", "Copy"]):
        run([*git, *arguments], cwd=folder)
    return folder


def install_and_use(tmp_path, version, *requirements):
    scripts = tmp_path / "venv" / "bin"
    run([python(version), "-m", "venv", "--without-pip", scripts.parent])
    pip = [sys.executable, "-m", "pip", "--python", scripts / "python"]
    run([*pip, "install", "--no-compile", *requirements], timeout=600)
    clean = {"PYTHONPATH": None, "JITRESAMPLE_CACHE_DIR": tmp_path / "cache"}
    assert "ISA" in run([scripts / "jitresample", "info"], cwd=tmp_path, env=clean)
    assert run([scripts / "jitresample", "demo"], cwd=tmp_path, env=clean)
    assert "25 passed" in run([scripts / "python", "-c", SMOKE_TEST], cwd=tmp_path, env=clean)


def test_a_wheel_runs_on_the_oldest_python_and_dependencies(tmp_path, repository):
    assert {each.partition("=")[0] for each in OLDEST} >= {"numpy", "llvmlite", "ml_dtypes"}
    run([sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, repository], timeout=600)
    (wheel,) = tmp_path.glob("jitresample-*-py3-none-any.whl")
    install_and_use(tmp_path, PROJECT["requires-python"].removeprefix(">="), wheel, *OLDEST)


def test_a_git_url_runs_on_the_newest_python_and_dependencies(tmp_path, repository):
    install_and_use(tmp_path, "3.13", f"git+{repository.as_uri()}")
