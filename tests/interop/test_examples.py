import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.systems import caps_workers

ROOT = Path(__file__).parents[2]
NAMES = sorted(path.name for path in (ROOT / "examples").glob("*.py"))
# What each example needs, and what it must print.
EXAMPLES = {
    "data_loader.py": (["torch"], "spawn: 4 batches of (16, 3, 224, 224)"),
    "segmentation_head.py": (["torch"], "PyTorch:"),
    "large_volume.py": (["distributed", "zarr"], "\n0 wrong voxels"),
}


def run_python(*arguments):
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    return subprocess.check_output([sys.executable, *arguments], env=environment, text=True, timeout=300)


@pytest.mark.rivals
@pytest.mark.slow
@pytest.mark.parametrize("name", [pytest.param(name, marks=[caps_workers] * ("volume" in name)) for name in NAMES])
def test_example(name):
    libraries, words = EXAMPLES[name]
    for library in libraries:
        pytest.importorskip(library)
    assert words in run_python(ROOT / "examples" / name)


def test_fronts_for_arrays_run_without_their_libraries():
    script = """
import sys
sys.modules.update(dict.fromkeys(["torch", "cv2", "PIL", "onnx", "dask", "tqdm"]))
import numpy as np, jitresample.cli
from jitresample.interop import onnx, opencv, pillow
x = np.uint8([[10, 30]])
print(onnx.resize(x, sizes=[1, 1], mode="linear"), opencv.resize(x, (1, 1)), pillow.resize(x, (1, 1)))
"""
    assert run_python("-c", script).split() == ["[[20]]"] * 3
