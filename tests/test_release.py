"""What was written against the first release still works: its manual's programs, its calls and its pickles."""

import importlib
import inspect
import pickle
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import jitresample as jr
from tests import revisions
from tests.children import CHECKOUT, python_calling, run
from tests.test_docs import BLOCK, libraries, run_examples

RELEASE = "9ba8f2b"
TOPICS = ["eltwise", "filters", "preprocess", "resampling", "runtime", "sampling"]
PAGES = ["README.md", *[f"docs/{name}.md" for name in TOPICS]]
MODULES = ["jitresample", *[f"jitresample.interop.{name}" for name in ("onnx", "opencv", "pillow")]]

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _history():
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    if subprocess.run(["git", "cat-file", "-e", RELEASE], cwd=CHECKOUT, check=False).returncode:
        pytest.skip("this clone lacks the first release")


@pytest.mark.parametrize("name", [*PAGES, pytest.param("docs/interop.md", marks=pytest.mark.rivals)])
def test_the_programs_of_its_manual_run(name, tmp_path, monkeypatch):
    (page := tmp_path / "page.md").write_bytes(revisions.content(RELEASE, name))
    assert BLOCK.search(page.read_text("utf-8"))
    for library in libraries(page):
        pytest.importorskip(library)
    monkeypatch.chdir(tmp_path)
    run_examples(page)


def _parameters():
    """Of each public function and class: the name and the kind of each parameter, and whether it is required."""
    found = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            given = getattr(module, name)
            is_callable = inspect.isfunction(given) or (
                inspect.isclass(given) and not issubclass(given, (str, Exception))
            )
            listed = inspect.signature(given).parameters.values() if is_callable and name != "Primitive" else []
            found[module.__name__, name] = [(each.name, each.kind, each.default is each.empty) for each in listed]
    return found


def _program():
    """Yields primitives, with their inputs."""
    src, dst = jr.MemoryDesc((1, 3, 20, 37), "u8", "nspc"), jr.MemoryDesc((1, 3, 31, 50), "u8", "nspc")
    x = np.random.default_rng(0).integers(0, 256, src.shape, np.uint8)
    post_ops = [jr.Eltwise("clip", 20, 200)]
    yield jr.ResamplingDesc(src, dst, "cubic", roi=[(0.5, 19), (1, 30)], post_ops=post_ops).create(threads=2), [x]
    yield (
        jr.WarpDesc(src, dst, border="constant", fill=(1, 2, 3)).create(),
        [x, np.array([[0.75, 0.25, -2], [0, 1, 1]])],
    )
    yield jr.ResamplingDesc(src, factors=0.5, algorithm="lanczos", antialias=True).create(), [x]


def _result_of(primitive, inputs):
    return primitive.execute(*inputs, primitive.desc.dst.empty())


def _leave_behind(path, tree):
    assert Path(jr.__file__).is_relative_to(tree), jr.__file__
    runs = [(primitive, inputs, _result_of(primitive, inputs)) for primitive, inputs in _program()]
    Path(path).write_bytes(pickle.dumps((_parameters(), runs)))


def test_its_calls_are_valid_and_its_pickles_give_its_bytes(tmp_path):
    tree, path = revisions.export(RELEASE), tmp_path / "left.pickle"
    variables = {"PYTHONPATH": CHECKOUT, "JITRESAMPLE_CACHE_DIR": "off"}
    run(python_calling(_leave_behind, str(path), str(tree)), cwd=tree, env=variables)
    parameters, runs = pickle.loads(path.read_bytes())

    present, kinds = _parameters(), inspect.Parameter
    for name, old in parameters.items():
        in_order = [each[0] for each in old if each[1] <= kinds.POSITIONAL_OR_KEYWORD]
        assert [each[0] for each in present[name] if each[1] <= kinds.POSITIONAL_OR_KEYWORD][
            : len(in_order)
        ] == in_order
        assert {each[0] for each in old} <= {each[0] for each in present[name]}, name
        required = {each[0] for each in present[name] if each[2] and each[1] != kinds.VAR_KEYWORD}
        assert required <= {each[0] for each in old if each[2]}, name

    for (primitive, inputs, result), (fresh, _) in zip(runs, _program(), strict=True):
        assert primitive.desc == fresh.desc
        np.testing.assert_array_equal(_result_of(primitive, inputs), result)
