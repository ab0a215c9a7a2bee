"""What importing the package loads, and what is public. The layers are contracts in `pyproject.toml`."""

import pkgutil
import sys
from pathlib import Path

import jitresample as jr
from tests.children import run

PACKAGE = Path(jr.__file__).parent
OPTIONAL = {"torch", "cv2", "PIL", "onnx", "onnxruntime", "dask", "tqdm", "cpufeature", "matplotlib"}
OPTIONAL |= {"tifffile", "imagecodecs"}


def test_importing_and_resizing_load_no_optional_library():
    code = "import sys, numpy, jitresample; jitresample.resize(numpy.ones(4), (8,)); print(*sys.modules)"
    loaded = set(run([sys.executable, "-c", code]).split())
    assert "jitresample.runtime" in loaded
    assert not loaded & {*OPTIONAL, "jitresample.interop", "jitresample.cli"}


def test_all_lists_exactly_the_public_names():
    layers = {found.name for found in pkgutil.iter_modules(jr.__path__) if found.ispkg}
    assert set(jr.__all__) == {name for name in dir(jr) if not name.startswith("_")} - layers
    assert issubclass(jr.InvalidArgument, ValueError)
    assert issubclass(jr.Unsupported, NotImplementedError)
    assert (PACKAGE / "py.typed").exists()
