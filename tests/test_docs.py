"""Every Python block of the README and the docs runs as it stands. The blocks of a page share a namespace."""

import re

import pytest

from tests.children import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
OPTIONAL = {"torch", "transformers", "cv2", "onnx", "onnxruntime", "dask", "zarr", "nibabel", "tifffile"}


def libraries(page):
    """The optional libraries that the blocks of a page import, themselves or through `interop`."""
    code = "".join(BLOCK.findall(page.read_text("utf-8")))
    imports = " ".join(re.findall(r"^\s*(?:import|from) .*", code, re.MULTILINE))
    return sorted(OPTIONAL & set(re.findall(r"\w+", imports)))


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.rivals] if libraries(page) else [])
        for page in PAGES
        if BLOCK.search(page.read_text("utf-8"))
    ],
)
def test_the_examples_of_a_page_run(page, tmp_path, monkeypatch):
    for library in libraries(page):
        pytest.importorskip(library)
    monkeypatch.chdir(tmp_path)
    run_examples(page)


def run_examples(page):
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        # Blank lines in front make a traceback point at the line of the page.
        code = "\n" * text.count("\n", 0, block.start(1)) + block[1]
        exec(compile(code, str(page), "exec"), namespace)


@pytest.mark.parametrize(("page", "root"), [("architecture.md", ""), ("guarantees.md", "tests/")])
def test_the_files_that_a_page_names_exist(page, root):
    files = [path.as_posix() for folder in ("jitresample", "tests") for path in (CHECKOUT / folder).rglob("*.py")]
    names = re.findall(r"`([\w/]+\.py)`", (CHECKOUT / "docs" / page).read_text("utf-8"))
    assert names
    assert [name for name in names if not any(path.endswith(f"/{root}{name}") for path in files)] == []
