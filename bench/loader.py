"""A data loader: random crops of u8 images to 224x224, antialiased, as normalised f32 CHW, on one thread.

Nearly every crop has a new shape, so planning is part of the time. A first pass starts with the first call of a
new process: once with an empty disk cache, and once after `jitresample warmup`. The second pass follows that.
Each pass has other crops. No library's import is timed.
"""

import argparse
import math
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

from tests import reference

from . import stream_calls
from .cases import MEAN, STD, agrees, aligned
from .contest import OURS
from .process import run_fresh, run_warmed_up, settle_heap
from .tables import Table, microseconds, times
from .timing import race, timed

CROPS = 2000
IMAGES = 64
SIZE = (224, 224)
BATCH_SIZES = (1, 32)
CROPS_PER_TURN = 32
CHECKED_CROPS = 4
WORKERS = 2
SMALL_BATCH, SMALL_SIZE = (256, 32, 32, 3), (64, 64)
SMALL_SECONDS = 1.0
SHIFT, SCALE = MEAN[:, None, None], 1 / STD[:, None, None]
TRANSFORMS = stream_calls.normalised, stream_calls.normalised_by_numpy, stream_calls.normalised_by_opencv


def random_box(rng, height, width):
    """`(top, left, height, width)` with 8% to 100% of the area and an aspect of 3/4 to 4/3."""
    while True:
        area = height * width * rng.uniform(0.08, 1)
        aspect = (4 / 3) ** rng.uniform(-1, 1)
        rows, columns = round(math.sqrt(area / aspect)), round(math.sqrt(area * aspect))
        if rows <= height and columns <= width:
            return int(rng.integers(height - rows + 1)), int(rng.integers(width - columns + 1)), rows, columns


def random_crops(rng, images, count):
    """Pairs of an image's index and a box."""
    return [(index, random_box(rng, *images[index].shape[:2])) for index in rng.integers(len(images), size=count)]


def random_images():
    rng = np.random.default_rng(0)
    sizes = rng.integers(300, 800, (IMAGES, 2), endpoint=True)
    return [aligned(reference.random_array(rng, (*size, 3), "u8")) for size in sizes]


def with_jitresample(images):
    from jitresample import preprocess

    mean, std = (MEAN / 255).tolist(), (STD / 255).tolist()

    def load(crops, out):
        sources, boxes = [images[index] for index, _ in crops], [box for _, box in crops]
        preprocess(sources, SIZE, boxes=boxes, mean=mean, std=std, out=out, threads=1)

    return load


def with_pytorch(images):
    import torch

    torch.set_num_threads(1)
    tensors = [torch.from_numpy(image)[None].permute(0, 3, 1, 2) for image in images]
    shift, scale = torch.from_numpy(SHIFT), torch.from_numpy(SCALE)

    def load(crops, out):
        for (index, (top, left, height, width)), planes in zip(crops, torch.from_numpy(out), strict=True):
            crop = tensors[index][..., top : top + height, left : left + width]
            resized = torch._C._nn._upsample_bilinear2d_aa(crop, SIZE, False)
            planes.copy_(resized[0]).sub_(shift).mul_(scale)

    return load


def with_pillow(images):
    from PIL import Image

    decoded = [Image.fromarray(image) for image in images]

    def load(crops, out):
        for (index, (top, left, height, width)), planes in zip(crops, out, strict=True):
            resized = decoded[index].resize(SIZE, Image.BILINEAR, (left, top, left + width, top + height))
            planes[...] = np.asarray(resized).transpose(2, 0, 1)
            planes -= SHIFT
            planes *= SCALE

    return load


def check(name, load, images, crops):
    out = np.zeros((len(crops), 3, *SIZE), np.float32)
    load(crops, out)
    for (index, (top, left, height, width)), result in zip(crops, out, strict=True):
        src = images[index][None, top : top + height, left : left + width].transpose(0, 3, 1, 2)
        exact = (reference.resample(src, SIZE, antialias=True)[0] - SHIFT) * SCALE
        if name == OURS:
            reference.assert_accurate(result, exact, src, gain=SCALE, slack=1e-6)
        assert agrees(result, exact), f"{name} differs from the reference"


def load_batches(load, crops, out):
    for start in range(0, len(crops), len(out)):
        batch = crops[start : start + len(out)]
        load(batch, out[: len(batch)])


def measure_passes(batch_size, count, seeds):
    """Each contestant's seconds per image, in a pass for each seed. A cold pass cannot repeat, so turns are summed."""
    settle_heap()
    rng, images = np.random.default_rng(0), random_images()
    loaders = {OURS: with_jitresample(images)}
    for name, prepare in {"pytorch": with_pytorch, "pillow": with_pillow}.items():
        try:
            loaders[name] = prepare(images)
        except ImportError as error:
            print(f"Missing rival {name}: {error}")

    out = aligned(np.zeros((batch_size, 3, *SIZE), np.float32))
    passes = [Counter() for _ in seeds]
    for seconds, seed in zip(passes, seeds, strict=True):
        crops = random_crops(np.random.default_rng(seed), images, count)
        for start in range(0, count, CROPS_PER_TURN):
            # Whoever goes first pulls the crops into the cache for the others.
            for name in rng.permutation(list(loaders)).tolist():
                turn = partial(load_batches, loaders[name], crops[start : start + CROPS_PER_TURN], out)
                seconds[name] += timed(turn) / count
    # Last, since a check would warm the first pass.
    for name, load in loaders.items():
        check(name, load, images, crops[:CHECKED_CROPS])
    return passes


def run(count=CROPS, filled_cache=None):
    columns = {"Calls": "<13", "Pass": "<24", "Ours, us per image": ">18", "PyTorch": ">8", "Pillow": ">8"}
    table = Table(columns | {"Ratio": ">7"})
    for batch_size in BATCH_SIZES:
        with tempfile.TemporaryDirectory() as cache:
            passes = run_fresh(measure_passes, batch_size, count, [1], disk_cache=cache)
        passes += run_warmed_up(measure_passes, batch_size, count, [2, 3], filled_cache=filled_cache)
        calls = f"batches of {batch_size}" if batch_size > 1 else "per image"
        for label, seconds in zip(["first, empty disk cache", "first, after warmup", "second"], passes, strict=True):
            cells = [microseconds(seconds.get(name)) for name in (OURS, "pytorch", "pillow")]
            ours = seconds.pop(OURS)
            table.add(calls, label, *cells, times(min(seconds.values()) / ours if seconds else None))
    return table


def small_images():
    """With small images, what counts is the cost of each. PyTorch resizes u8 or f32, whichever is faster."""
    import jitresample as jr

    settle_heap()
    batch = aligned(reference.random_array(np.random.default_rng(0), SMALL_BATCH, "u8"))
    out = aligned(np.zeros((len(batch), 3, *SMALL_SIZE), np.float32))
    options = {"mean": (MEAN / 255).tolist(), "std": (STD / 255).tolist(), "out": out, "threads": 1}
    forms = {"an NHWC array": batch, "a list": list(batch)}
    calls = {form: partial(jr.preprocess, images, SMALL_SIZE, **options) for form, images in forms.items()}
    try:
        calls |= small_images_in_pytorch(batch, out)
    except ImportError as error:
        print(f"Missing rival pytorch: {error}")
    exact = (reference.resample(batch.transpose(0, 3, 1, 2), SMALL_SIZE) - SHIFT) * SCALE
    for name, call in calls.items():
        out[...] = 0
        assert agrees(np.asarray(call()), exact, share=1, tolerance=0.05), f"{name} differs from the reference"

    seconds = {name: median / len(batch) for name, median in race(calls, SMALL_SECONDS).items()}
    theirs = min((seconds[name] for name in calls if name not in forms), default=None)
    table = Table({"Call": "<56", "Ours, us per image": ">18", "PyTorch": ">8", "Ratio": ">7"})
    for form in forms:
        label = "`preprocess` of {} of {}, from {}x{} to {}x{}".format(form, *SMALL_BATCH[:3], *SMALL_SIZE)
        table.add(label, microseconds(seconds[form]), microseconds(theirs), times(theirs and theirs / seconds[form]))
    return table


def small_images_in_pytorch(batch, out):
    import torch

    torch.set_num_threads(1)
    images, planes = torch.from_numpy(batch).permute(0, 3, 1, 2), torch.from_numpy(out)
    shift, scale = torch.from_numpy(SHIFT), torch.from_numpy(SCALE)
    resize = partial(torch.nn.functional.interpolate, size=SMALL_SIZE, mode="bilinear")
    return {
        "pytorch in u8": lambda: planes.copy_(resize(images)).sub_(shift).mul_(scale),
        "pytorch in f32": lambda: resize(images.contiguous().float().sub_(shift).mul_(scale)),
    }


class TimedCrops:
    """A dataset whose item is a crop's tensor, and the CPU seconds of each transform on that crop."""

    def __init__(self, count):
        self.count, self.images, self.rng = count, random_images(), None

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        self.rng = self.rng or np.random.default_rng(index)
        image = self.images[index % IMAGES]
        top, left, height, width = random_box(self.rng, *image.shape[:2])
        crop, seconds, results = image[top : top + height, left : left + width], np.zeros(len(TRANSFORMS)), []
        for which in self.rng.permutation(len(TRANSFORMS)):
            start = time.process_time()
            results.append(TRANSFORMS[which](crop))
            seconds[which] = time.process_time() - start
        if index < CHECKED_CROPS:
            assert all(agrees(each, results[0], share=1, tolerance=0.04) for each in results), "the transforms differ"
        return results[0].reshape(3, *SIZE), seconds


def in_workers(method, count):
    """The mean seconds of each transform, in two epochs."""
    from torch.utils.data import DataLoader

    options = {"multiprocessing_context": method, "persistent_workers": True, "worker_init_fn": start_worker}
    loader = DataLoader(TimedCrops(count), BATCH_SIZES[-1], num_workers=WORKERS, **options)
    return [(sum(seconds.sum(0) for _, seconds in loader) / count).tolist() for _ in range(2)]


def start_worker(_number):
    """A program imports before its first item. Page faults would fall on whichever transform grows the heap."""
    from jitresample import preprocess  # noqa: F401

    settle_heap()
    stream_calls.one_threaded_cv2()


def data_loader(count=CROPS, filled_cache=None):
    """A PyTorch `DataLoader` with two workers, after `jitresample warmup`: random crops to 224x224, as normalised f32
    CHW, without antialias, which OpenCV lacks. The times are the workers' CPU microseconds in the transform, as means
    that include the first call. After `cv2.resize`, NumPy normalises as most programs do, or OpenCV's `split` and
    `addWeighted`, which is the fastest way that we know."""
    columns = {"Workers": "<7", "Epoch": "<6", "Ours": ">6", "OpenCV and NumPy": ">16", "Ratio": ">6"}
    table = Table(columns | {"OpenCV alone": ">12", "Its ratio": ">9"})
    for method in "fork", "spawn":
        epochs = run_warmed_up(in_workers, method, count, filled_cache=filled_cache)
        for epoch, (ours, *rivals) in zip(["first", "second"], epochs, strict=True):
            cells = (cell for each in rivals for cell in (microseconds(each), times(each / ours)))
            table.add(method, epoch, microseconds(ours), *cells)
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m bench.loader", description=__doc__)
    parser.add_argument("--crops", type=int, default=CROPS, help=f"in each pass (default: {CROPS})")
    parser.add_argument("--cache", type=Path, metavar="FOLDER", help="a cache that warmup has filled already")
    arguments = parser.parse_args()
    run(arguments.crops, arguments.cache)
    data_loader(arguments.crops, arguments.cache)
    small_images()
