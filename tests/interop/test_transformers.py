import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest

import jitresample as jr
from jitresample.interop.transformers import image_processor

from .checkpoints import CHECKPOINTS, processor_of
from .helpers import assert_close, noise, sizes
from .test_pillow import Image, random_image  # noqa: F401

# Importing transformers alone takes seconds.
pytestmark = [pytest.mark.rivals, pytest.mark.slow]


@pytest.fixture
def transformers():
    return pytest.importorskip("transformers")


def assert_same(processor, images, **overrides):
    """What the processor refuses, the wrapper must refuse too."""
    try:
        theirs = processor(images, **overrides)
    except (ValueError, AttributeError):  # the second comes from making the message of the first
        with pytest.raises((jr.InvalidArgument, jr.Unsupported)):
            image_processor(processor)(images, **overrides)
        return False
    ours = image_processor(processor)(images, **overrides)
    assert (type(ours), list(ours)) == (type(theirs), list(theirs))
    for key in theirs:
        assert type(ours[key]) is type(theirs[key])
        for mine, its in zip(ours[key], theirs[key], strict=True):
            assert_close(mine, its, 1e-5, (key, overrides, images))
    return True


@pytest.mark.parametrize("checkpoint", CHECKPOINTS)
def test_checkpoints_on_images_of_many_sizes_and_modes(transformers, Image, rng, checkpoint):  # noqa: F811
    processor = processor_of(transformers, checkpoint)
    usual = [random_image(Image, rng, "RGB", size) for size in [(640, 480), (224, 224), (256, 341), (37, 900), (1, 1)]]
    assert assert_same(processor, usual, return_tensors="pt")
    for mode in "RGB", "L", "RGBA", "LA", "P", "1", "CMYK", "YCbCr", "I;16", "F":
        image = random_image(Image, rng, mode, tuple(side + 20 for side in sizes(rng, 2, 500)))
        assert_same(processor, image, return_tensors="np")
        assert assert_same(processor, image, do_convert_rgb=True)
    assert assert_same(processor, [usual[2].convert("RGBA"), usual[2].convert("P")], do_convert_rgb=True)
    usual[0].info["transparency"] = usual[0].getpixel((320, 240))
    assert assert_same(processor, usual[0], do_convert_rgb=True)


@pytest.mark.parametrize("kind", ["CLIP", "Detr"])
def test_arrays_tensors_and_lists(transformers, torch, rng, kind):
    processor = getattr(transformers, f"{kind}ImageProcessorPil")(size=40, crop_size=32)
    last, batch = noise(rng, (50, 61, 3), "u1"), noise(rng, (2, 3, 45, 30), "u1")
    floats = torch.from_numpy(noise(rng, (3, 40, 44), "f4"))
    for images in last, last[::-1, ::2], batch, [batch, batch], [[last], [], [last, batch[0]]], (torch.tensor(last),):
        for tensor_type in None, "np", "pt":
            assert assert_same(processor, images, return_tensors=tensor_type)
    assert assert_same(processor, [last.astype(np.int64), floats, last.astype(np.float64)], do_rescale=False)
    assert assert_same(processor, floats, do_rescale=False, do_normalize=False, return_tensors="pt")
    assert assert_same(processor, [last[..., :1], noise(rng, (4, 9, 8), "u1")], do_convert_rgb=True)
    assert assert_same(processor, last[..., :1], do_convert_rgb=False, image_mean=0.4, image_std=[0.3])
    assert assert_same(processor, last[:3], input_data_format="channels_last")
    assert not assert_same(processor, floats * 300)


@pytest.mark.parametrize("kind", ["ViT", "Bit", "ConvNext", "Detr"])
def test_random_overrides(transformers, rng, kind):
    processor, accepted = getattr(transformers, f"{kind}ImageProcessorPil")(), 0
    for _ in range(50):
        a, b, c, d = (side + 7 for side in sizes(rng, 4, 60))
        keyed = [{"shortest_edge": a}, {"shortest_edge": a, "longest_edge": b}, {"max_height": a, "max_width": b}]
        choices = {
            "size": [a, (a, b), *keyed],
            "resample": [2, 3, 3, 3, 0, 5],
            "do_resize": [True] * 5 + [False],
            "do_center_crop": [kind != "ConvNext", None],
            "crop_size": [c, {"height": c, "width": d}],
            "do_rescale": [True, True, False],
            "rescale_factor": [1 / 255, 1 / 127.5],
            "do_normalize": [True, True, False],
            "image_mean": [0.5, [0.1, 0.2, 0.3]],
            "do_pad": [True, False, False],
            "pad_size": [None, None, {"height": 90, "width": 100}],
            "return_tensors": [None, None, "pt"],
        } | ({"crop_pct": [0.875, 1.0, 1.3]} if kind == "ConvNext" else {})
        overrides = {name: options[rng.integers(len(options))] for name, options in choices.items()}
        images = [noise(rng, (*[side + 4 for side in sizes(rng, 2, 90)], 3), "u1") for _ in range(rng.integers(1, 4))]
        accepted += assert_same(processor, images, **overrides)
    assert accepted > 15


def test_convnext_stretches_from_384(transformers, rng):
    assert assert_same(transformers.ConvNextImageProcessorPil(), noise(rng, (50, 70, 3), "u1"))


def test_the_torchvision_back_end_is_given_pillows_results(transformers, rng):
    """A stand-in with that class's name and settings spares the tests torchvision."""
    real, image = processor_of(transformers, "facebook/dinov2-small"), noise(rng, (50, 70, 3), "u1")
    other = type("BitImageProcessor", (), {"__module__": "transformers.models.bit", **vars(real)})()
    assert_close(image_processor(other)(image).pixel_values, real(image).pixel_values, 1e-5)


def test_attributes_are_the_processors_and_it_pickles(transformers, rng):
    processor, image = transformers.DetrImageProcessorPil(), noise(rng, (20, 30, 3), "u1")
    wrapped = image_processor(processor)
    assert wrapped(image).pixel_values[0].shape == (3, 800, 1200)
    wrapped.size.shortest_edge = 10
    assert wrapped(image).pixel_values[0].shape == (3, 10, 15)
    wrapped.size = {"height": 8, "width": 9}
    assert processor.size == {"height": 8, "width": 9}
    assert wrapped.post_process_object_detection == processor.post_process_object_detection
    for each in wrapped, pickle.loads(pickle.dumps(wrapped)), copy.deepcopy(wrapped), image_processor(wrapped):
        assert each.preprocess(images=image, return_tensors="np").pixel_values.shape == (1, 3, 8, 9)


def test_other_kinds_are_refused(transformers):
    class ViTImageProcessorPil(transformers.ViTImageProcessorPil):
        pass

    for processor in transformers.SegformerImageProcessorPil(), ViTImageProcessorPil():
        with pytest.raises(jr.Unsupported, match="kind"):
            image_processor(processor)
    with pytest.raises(jr.Unsupported, match="do_center_crop"):
        image_processor(transformers.ConvNextImageProcessorPil(do_center_crop=True, crop_size=9))
    with pytest.raises(jr.InvalidArgument, match="processor"):
        image_processor("google/vit-base-patch16-224")


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"annotations": [{"image_id": 0}]}, jr.Unsupported, "annotations"),
        ({"data_format": "channels_last"}, jr.Unsupported, "data_format"),
        ({"device": "cuda"}, jr.Unsupported, "device"),
        ({"resample": "bicubic"}, jr.Unsupported, "resample"),
        ({"size": {"longest_edge": 9}}, jr.Unsupported, "size"),
        ({"images": "photo.png"}, jr.Unsupported, "loaded"),
        ({"images": np.zeros((9, 9, 4), "u1"), "image_mean": 0, "image_std": 1}, jr.Unsupported, "4 channels"),
        ({"images": []}, jr.InvalidArgument, "images"),
        ({"images": [np.zeros((9, 9, 3)), np.full((9, 9, 3), np.nan)]}, jr.InvalidArgument, r"images\[1\]"),
        ({"images": np.zeros((9, 9, 1), "u1")}, jr.InvalidArgument, "image_mean"),
        ({"image_std": 0}, jr.InvalidArgument, "image_std"),
        ({"pad_size": 4}, jr.InvalidArgument, "pad_size"),
        ({"return_tensors": "tf"}, jr.InvalidArgument, "return_tensors"),
    ],
)
def test_errors(transformers, arguments, error, words):
    with pytest.raises(error, match=words):
        image_processor(transformers.DetrImageProcessorPil())(**{"images": np.zeros((9, 9, 3), "u1")} | arguments)


def test_importing_the_front_imports_no_other_library():
    code = "import sys, jitresample.interop.transformers; print({'transformers', 'torch', 'PIL'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
