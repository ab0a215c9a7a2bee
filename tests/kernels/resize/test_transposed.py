"""The transposed fetch, wherever it is allowed, against protected pages."""

import numpy as np
import pytest

import jitresample as jr
from jitresample.interop import pillow
from jitresample.model.machine import ResizeCosts, Strips
from jitresample.specs.resize.fetches import TransposedFetch
from tests.guards import guarded_copy
from tests.isolation import isolated
from tests.running import ISAS, assert_same_bits, in_turn, random
from tests.tuning import retuned, with_open_families, without_families

VIEWS = {
    "grey": (1, np.s_[:]),
    "rgb": (3, np.s_[:]),
    "two": (2, np.s_[:]),
    "rgba": (4, np.s_[:]),
    "bgr of rgba": (4, np.s_[..., 2::-1]),
    "green": (3, np.s_[..., 1:2]),
}
SIZES = [((61, 331), (37, 53)), ((30, 47), (71, 90)), ((100, 1500), (29, 333)), ((40, 29), (33, 7))]
KINDS = [(view, kind) for view in VIEWS for kind in ["u8", "pillow", *["f32", "f64"] * (view in ("grey", "rgb"))]]
CASES = [
    pytest.param(*kind, isa, marks=[] if kind == ("rgb", "u8") and isa == ISAS[-1] else pytest.mark.slow)
    for index, kind in enumerate(KINDS)
    for isa in sorted({ISAS[-1], in_turn(ISAS, index)})
]


def costing(cycles):
    """Rows are cut into many tiles, and the columns start afresh often."""
    costs = ResizeCosts(column=0, column_term=0, column_sum=cycles, handicaps=(1e6, 1e6, 1, 1))
    return retuned(costs=costs, tile_bytes=4096, member_row_bytes=1, column_bytes=2048, strips=Strips(from_bytes=0))


@pytest.mark.parametrize(("view", "kind", "isa"), CASES)
def test_it_gives_the_bits_of_the_other_fetches(view, kind, isa, monkeypatch):
    monkeypatch.setenv("JITRESAMPLE_ISA", isa)
    channels, part = VIEWS[view]

    def resized(at_end):
        for src, size in SIZES:
            image = guarded_copy(random((*src, channels), kind.replace("pillow", "u8")), at_end=at_end)[part]
            if kind == "pillow":
                yield pillow.resize(image, size[::-1], pillow.LANCZOS)
            else:
                yield jr.resize(image, size, "lanczos", antialias=True, layout="hwc")

    with costing(1e6), without_families():
        expected = list(resized(True))
    for at_end in True, False:
        with costing(0), without_families(), isolated(at_end=at_end) as tasks:
            list(map(assert_same_bits, resized(at_end), expected))
        assert any(isinstance(task.spec.fetch, TransposedFetch) for task in tasks) or isa == "generic"
    with costing(0), with_open_families():
        list(map(assert_same_bits, resized(True), expected))
