"""Problems at the places where speed tends to break, which random sizes seldom hit."""

import itertools
import math
from pathlib import Path

from .problems import Problem

ODD_WIDTHS = (63, 65, 127, 129, 255, 257, 511, 513, 1023, 1025)
USUAL_CACHES = (32 << 10, 1 << 20, 32 << 20)
CACHE_SHARES = (0.5, 1, 1.5)
MAX_ELEMENTS = 16_000_000  # beyond this, the float64 reference takes too long
BYTES = {"u8": 1, "f32": 4}


def cache_sizes():
    """The bytes of each of the three levels of data cache."""
    folders = sorted(Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"))
    folders = [folder for folder in folders if (folder / "type").read_text().strip() != "Instruction"]
    sizes = [int((folder / "size").read_text().strip().removesuffix("K")) << 10 for folder in folders]
    return (*sizes, *USUAL_CACHES[len(sizes) :])[:3]


def exact_shrinks(rng):
    pixels = [(1, "ncsp"), (3, "nspc"), (4, "nspc")]
    kinds = itertools.product([2, 4], ["u8", "u16", "f32"], pixels, [("linear", 160), ("linear", 480), ("area", 320)])
    for ratio, dtype, (channels, layout), (algorithm, quarter_width) in kinds:
        src = [4 * round(side * rng.uniform(0.8, 1.1)) for side in (quarter_width * 0.6, quarter_width)]
        yield Problem("resample", (1, channels, *src), tuple(side // ratio for side in src), dtype, layout, algorithm)


def odd_widths(rng):
    """Rows that end inside a cache line, in outputs of 0.3 to 12 MB."""
    for width, (dtype, layout) in itertools.product(ODD_WIDTHS, [("f32", "ncsp"), ("f32", "nspc"), ("u8", "nspc")]):
        dst = (rng.randint(width // 2, width), width)
        images = max(1, round(rng.uniform(0.3e6, 3e6) / (3 * math.prod(dst))))
        ratio = rng.choice([0.7, 1.6, 4, 8])
        yield Problem("resample", (images, 3, *(round(side / ratio) for side in dst)), dst, dtype, layout)


def around_caches(rng):
    """Enlargements whose output is a little under, at, or over the size of each cache."""
    kinds = [(8, "f32", "ncsp", "linear"), (32, "f32", "nspc", "linear"), (16, "f32", "nspc", "nearest")]
    kinds.append((3, "u8", "nspc", "linear"))
    for cache, share, (channels, dtype, *rest) in itertools.product(cache_sizes(), CACHE_SHARES, kinds):
        elements, ratio = share * cache / BYTES[dtype], rng.choice([2, 2, 1.5, 2.7])
        side = round(math.sqrt(elements / channels) / ratio)
        if elements <= MAX_ELEMENTS:
            yield Problem("resample", (1, channels, side, side), (round(side * ratio),) * 2, dtype, *rest)


GROUPS = {"halves-quarters": exact_shrinks, "odd-widths": odd_widths, "cache-sizes": around_caches}
