"""What surrounds a model, against the library's own, on one thread. Every result is checked first.

Each image has new random sides of 300 to 1,000 pixels, and each figure is a median. The processors are those of
Hugging Face's Pillow back end, called with `return_tensors="pt"`. The network is a small convolutional decoder with
three `nn.Upsample`, and is timed whole, with and without `patch()`.
"""

import argparse
import copy
from functools import partial
from statistics import median

import numpy as np

import jitresample as jr
from tests.interop.checkpoints import CHECKPOINTS, processor_of

from .process import settle_heap
from .tables import Table, microseconds, times
from .timing import race, timed

SECONDS = 0.5
CHECKED_CALLS, TIMED_CALLS = 40, 60
SIDES = (300, 1000)
#: The channels, the side, and the factor.
MAPS = [(256, 10, 2), (256, 20, 2), (512, 20, 2), (128, 40, 2), (64, 16, 2)]


def images(count, seed, sides=SIDES):
    from PIL import Image

    rng = np.random.default_rng(seed)
    whole = Image.fromarray(rng.integers(0, 256, (sides[1], sides[1], 3), np.uint8))
    return (whole.crop((0, 0, *rng.integers(*sides, 2).tolist())) for _ in range(count))


def on_new_shapes(ours, theirs, check, sides=SIDES):
    """The median seconds of each."""
    for image in images(CHECKED_CALLS, 0, sides):
        check(ours(image), theirs(image))
    samples = []
    for number, image in enumerate(images(TIMED_CALLS, 1, sides)):
        # Whoever goes first pulls the source into the cache for the other.
        order = 1 if number % 2 else -1
        samples.append([timed(partial(each, image)) for each in (ours, theirs)[::order]][::order])
    return tuple(map(median, zip(*samples, strict=True)))


def check_features(ours, theirs):
    assert list(ours) == list(theirs)
    for key, expected in theirs.items():
        assert (ours[key].shape, ours[key].dtype) == (expected.shape, expected.dtype), key
        assert (ours[key] - expected).abs().max() <= 1e-5, f"{key} differs"


def processor_rows():
    """Yields the label, and the seconds of ours and of the original, like the next three."""
    import transformers

    from jitresample.interop.transformers import image_processor

    for checkpoint, (kind, _) in CHECKPOINTS.items():
        theirs = processor_of(transformers, checkpoint)
        calls = [partial(each, return_tensors="pt") for each in (image_processor(theirs), theirs)]
        yield f"{kind}, as {checkpoint}", *on_new_shapes(*calls, check_features)


def thumbnail_rows():
    from jitresample.interop.pillow import resize

    def check(ours, theirs):
        assert ours.tobytes() == theirs.tobytes(), "the thumbnail differs"

    for sides, side in (SIDES, 64), ((1000, 2000), 224):
        arguments = (side, side), None, None, 2.0
        calls = [lambda image, arguments=arguments, f=f: f(image, *arguments) for f in (resize, _pillows_resize)]
        yield f"reducing_gap=2, sides {sides[0]} to {sides[1]} > {side}", *on_new_shapes(*calls, check, sides)


def _pillows_resize(image, *arguments):
    return image.resize(*arguments)


def decoder(nn, classes=21):
    """From features at a sixteenth of the image's sides to logits for each pixel."""
    return nn.Sequential(
        *(nn.Conv2d(64, 32, 3, padding=1), nn.ReLU(), nn.Upsample(scale_factor=2)),
        *(nn.Conv2d(32, 16, 3, padding=1), nn.ReLU(), nn.Upsample(scale_factor=2, mode="bilinear")),
        *(nn.Conv2d(16, classes, 1), nn.Upsample(scale_factor=4, mode="bilinear")),
    )


def network_rows():
    import torch

    from jitresample.interop.torch import patch

    def infer(model, x):
        with torch.inference_mode():
            return [model(x)]

    def train(model, x, gradient):
        y = model(x)
        return y, *torch.autograd.grad(y, list(model.parameters()), gradient)

    def patched(step):
        with patch():
            return step()

    torch.manual_seed(0)
    planar = decoder(torch.nn)
    for layout, form in ("nchw", torch.contiguous_format), ("nhwc", torch.channels_last):
        model = copy.deepcopy(planar).to(memory_format=form)
        x, gradient = (torch.rand(1, *shape).to(memory_format=form) for shape in [(64, 20, 20), (21, 320, 320)])
        for name, step in (
            ("inference", partial(infer, model, x)),
            ("with gradients", partial(train, model, x, gradient)),
        ):
            for ours, theirs in zip(patched(step), step(), strict=True):
                assert (ours - theirs).abs().max() <= 1e-4 * theirs.abs().max(), f"{name} differs"
            yield f"patch(), decoder {layout}, {name}", *race({0: partial(patched, step), 1: step}, SECONDS).values()


def map_rows():
    import torch

    from jitresample.interop.torch import interpolate

    for channels, side, factor in MAPS:
        x = torch.rand(1, channels, side, side).to(memory_format=torch.channels_last)
        ours, theirs = (partial(each, x, None, factor) for each in (interpolate, torch.nn.functional.interpolate))
        assert torch.equal(ours(), theirs()), "nearest differs"
        yield f"nearest nhwc, {channels} x {side}x{side} by {factor}", *race({0: ours, 1: theirs}, SECONDS).values()


GROUPS = {"processors": processor_rows, "thumbnails": thumbnail_rows, "network": network_rows, "maps": map_rows}


def run(groups=GROUPS):
    settle_heap()
    jr.set_num_threads(1)
    table = Table({"Call": "<52", "Ours, us": ">9", "Original, us": ">12", "Ratio": ">7"})
    for group in groups:
        try:
            import torch

            torch.set_num_threads(1)
            for label, ours, theirs in GROUPS[group]():
                table.add(label, microseconds(ours), microseconds(theirs), times(theirs / ours))
        except ImportError as error:
            table.add(f"{group} are missing: {error}", "-", "-", "-")
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m bench.processors", description=__doc__)
    parser.add_argument("--only", choices=GROUPS, action="append", help="may be repeated")
    run(parser.parse_args().only or GROUPS)
