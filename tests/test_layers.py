"""Which parts of the package may import which, and what is public."""

import ast
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import jitresample as jr
from tests.children import run

PACKAGE = Path(jr.__file__).parent
_ENGINE = {"model", "specs", "pd", "kernels", "runtime"}
MAY_IMPORT = {
    "model": set(),
    "specs": {"model"},
    "pd": {"model", "specs"},
    "kernels": {"model", "specs"},
    "runtime": {"model", "specs", "kernels"},
    "descs": _ENGINE,
    "functional": {*_ENGINE, "descs"},
    "interop": {*_ENGINE, "descs", "functional"},
    "cli": {*_ENGINE, "descs", "functional", "interop"},
}
OPTIONAL = {"torch", "cv2", "PIL", "onnx", "onnxruntime", "dask", "tqdm", "cpufeature", "matplotlib"}


def imports(path):
    """The dotted name of everything that a file imports, in functions too."""
    package = ".".join(path.relative_to(PACKAGE.parent).parent.parts)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_every_folder_is_a_layer():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(MAY_IMPORT)


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_a_layer_imports_only_those_below_it(layer):
    # The public names lie on top of `functional`.
    public = {*jr.__all__, "__version__"} if layer in ("interop", "cli") else set()
    for path in (PACKAGE / layer).rglob("*.py"):
        ours = {name.split(".")[1] for name in imports(path) if name.startswith("jitresample.")}
        assert ours <= {layer, *MAY_IMPORT[layer], *public}, path


def test_only_the_kernel_language_and_the_runtime_import_llvmlite():
    users = [path for path in PACKAGE.rglob("*.py") if any(n.startswith("llvmlite") for n in imports(path))]
    assert {path.parent.relative_to(PACKAGE).as_posix() for path in users} == {"kernels/lang", "runtime"}


def test_importing_and_resizing_load_no_optional_library():
    code = "import sys, numpy, jitresample; jitresample.resize(numpy.ones(4), (8,)); print(*sys.modules)"
    loaded = set(run([sys.executable, "-c", code]).split())
    assert "jitresample.runtime" in loaded
    assert not loaded & {*OPTIONAL, "jitresample.interop", "jitresample.cli"}


def test_all_lists_exactly_the_public_names():
    assert set(jr.__all__) == {name for name in vars(jr) if not name.startswith("_")} - set(MAY_IMPORT)
    assert issubclass(jr.InvalidArgument, ValueError)
    assert issubclass(jr.Unsupported, NotImplementedError)
    assert (PACKAGE / "py.typed").exists()
