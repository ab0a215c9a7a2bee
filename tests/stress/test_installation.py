"""The package installed outside the checkout, on the oldest and the newest Python and dependencies."""

import os
import re
import shutil
import subprocess
import sys
import tomllib

import numpy as np
import pytest
from PIL import Image

from tests.children import CHECKOUT, run
from tests.systems import ON_WINDOWS

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("git"), reason="git is not installed"),
]

PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
#: The first release that each unconditional requirement allows.
OLDEST = [each.replace(">=", "==") for each in PROJECT["dependencies"] if re.fullmatch(r"\w+>=[\d.]+", each)]

PICTURE = np.arange(240, dtype=np.uint8).reshape(12, 20)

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


def install_and_use(tmp_path, version, suffix, *requirements):
    """Ends by halving the file `in`, which has that suffix."""
    scripts = tmp_path / "venv" / ("Scripts" if ON_WINDOWS else "bin")
    run([python(version), "-m", "venv", "--without-pip", scripts.parent])
    pip = [sys.executable, "-m", "pip", "--python", scripts / "python"]
    run([*pip, "install", "--no-compile", *requirements], timeout=600)
    clean = {"PYTHONPATH": None, "JITRESAMPLE_CACHE_DIR": tmp_path / "cache"}
    assert "ISA" in run([scripts / "jitresample", "info"], cwd=tmp_path, env=clean)
    assert run([scripts / "jitresample", "demo"], cwd=tmp_path, env=clean)
    assert "25 passed" in run([scripts / "python", "-c", SMOKE_TEST], cwd=tmp_path, env=clean)
    halve = ["resize", f"in{suffix}", "--output", f"out{suffix}", "--scale", "0.5", "--filter", "area"]
    run([scripts / "jitresample", *halve], cwd=tmp_path, env=clean)


def test_a_wheel_runs_on_the_oldest_python_and_dependencies(tmp_path, repository):
    assert {each.partition("=")[0] for each in OLDEST} >= {"numpy", "llvmlite", "ml_dtypes"}
    for tool in ("build", "twine"):
        pytest.importorskip(tool)
    # This builds the sdist, and the wheel from that.
    run([sys.executable, "-m", "build", "--outdir", tmp_path, repository], timeout=600)
    (wheel,), (sdist,) = (tmp_path.glob(f"jitresample-*{ending}") for ending in ("-py3-none-any.whl", ".tar.gz"))
    run([sys.executable, "-m", "twine", "check", "--strict", wheel, sdist])
    np.save(tmp_path / "in.npy", PICTURE.repeat(2, 0).repeat(2, 1))
    install_and_use(tmp_path, PROJECT["requires-python"].removeprefix(">="), ".npy", wheel, *OLDEST)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), PICTURE)


def test_a_git_url_runs_on_the_newest_python_and_dependencies(tmp_path, repository):
    Image.fromarray(PICTURE.repeat(2, 0).repeat(2, 1)).save(tmp_path / "in.png")
    # Older releases of pip want a host in a requirement's URL.
    url = repository.as_uri().replace("file://", "git+file://localhost")
    install_and_use(tmp_path, "3.13", ".png", f"jitresample[cli] @ {url}")
    with Image.open(tmp_path / "out.png") as result:
        np.testing.assert_array_equal(result, PICTURE)
