import numpy as np
import pytest

import jitresample as jr
from jitresample.interop import pillow

from .helpers import assert_close, noise, sizes
from .test_pillow import FILTERS, Image, filter_named, random_box, random_image  # noqa: F401


def block_means(pixels, down, across):
    """As Pillow's C code computes them."""
    starts = [np.arange(0, side, factor) for side, factor in zip(pixels.shape, (down, across), strict=True)]
    sums, counts = (
        np.add.reduceat(np.add.reduceat(each, starts[0], 0), starts[1], 1)
        for each in (pixels.astype(np.int64), np.ones(pixels.shape, np.int64))
    )
    return ((sums + counts // 2) * (2**24 // counts) >> 24).astype(np.uint8)


@pytest.mark.parametrize("block", [(2, 2), (1, 3), (3, 2), (5, 5), (15, 17), (3, 63), (1, 255), (17, 19), (97, 101)])
def test_every_sum_of_a_block_rounds_as_in_pillow(rng, block):
    count = block[0] * block[1]
    near_ties = np.arange(255)[:, None] * count + count // 2 + np.arange(-2, 3)
    sums = np.clip(near_ties.ravel(), 0, None)[:: 1 + count // 1000]
    blocks = (sums[:, None] + rng.permutation(count)) // count
    pixels = blocks.astype(np.uint8).reshape(-1, *block).transpose(1, 0, 2).reshape(block[0], -1)
    result = pillow.resize(pixels, (len(sums), 1), pillow.BOX, reducing_gap=1)
    assert_close(result, block_means(pixels, *block))


@pytest.mark.parametrize("gap", [0.99, 0, -2, np.nan, "2"])
def test_a_bad_gap_is_refused_even_where_it_has_no_effect(gap):
    with pytest.raises(jr.InvalidArgument, match="reducing_gap"):
        pillow.resize(np.zeros((4, 4), np.uint8), (4, 4), pillow.NEAREST, reducing_gap=gap)


def test_16_bits_are_reduced_though_pillow_refuses(rng):
    pixels = noise(rng, (12, 20), np.uint16)
    means = pixels.reshape(3, 4, 4, 5).mean((1, 3))
    assert np.abs(pillow.resize(pixels, (4, 3), pillow.LANCZOS, reducing_gap=1) - means).max() <= 0.51


@pytest.mark.rivals
@pytest.mark.slow
@pytest.mark.parametrize("mode", ["L", "LA", "La", "RGB", "RGBA", "CMYK", "LAB", "PA", "P", "1", "I", "F"])
def test_against_pillow(Image, rng, mode):  # noqa: F811
    for name in [*FILTERS] * 2 if mode == "L" else rng.choice(FILTERS[1:], 1).tolist() * 6:
        resample, image = filter_named(Image, name), random_image(Image, rng, mode, sizes(rng, 2, 400))
        arguments = sizes(rng, 2, rng.choice([4, 40])), resample, random_box(rng, image.size), rng.choice([1, 1.5, 3])
        ours, theirs = pillow.resize(image, *arguments), image.resize(*arguments)
        assert ours.mode == theirs.mode
        assert_close(ours, theirs, {"I": 1, "F": 1}.get(mode, 0), (image.size, arguments))
        if mode in ("RGB", "LA"):
            assert_close(pillow.resize(np.asarray(image), *arguments), theirs)


@pytest.mark.rivals
def test_alpha_is_divided_out_where_the_means_are_the_result(Image, rng):  # noqa: F811
    image = random_image(Image, rng, "RGBA", (24, 18))
    assert_close(pillow.resize(image, (8, 9), reducing_gap=1), image.resize((8, 9), reducing_gap=1))
