"""Logits to labels and masks, on one thread. PyTorch resizes and then takes `max` or compares; both sides allocate."""

from functools import partial

import numpy as np

import jitresample as jr

from .process import settle_heap
from .tables import Table, microseconds, times
from .timing import race

#: The name, the logits' shape, their layout, the factor, and a threshold or None.
ROWS = [
    ("Argmax of 60 classes, 128x128, enlarged 4 times", (1, 60, 128, 128), "nchw", 4, None),
    ("The same, channels last", (1, 60, 128, 128), "nhwc", 4, None),
    ("Argmax of 19 classes, 64x128, enlarged 8 times", (1, 19, 64, 128), "nchw", 8, None),
    ("Argmax of 14 classes, 48^3, enlarged twice", (1, 14, 48, 48, 48), "ncdhw", 2, None),
    ("Threshold of 32 masks, 160x160, enlarged 4 times", (1, 32, 160, 160), "nchw", 4, 0.0),
    ("Threshold of 3 masks, 256x256, enlarged 4 times", (1, 3, 256, 256), "nchw", 4, 0.0),
]


def contestants(shape, layout, factor, threshold):
    import torch

    logits = torch.from_numpy(np.random.default_rng(0).standard_normal(shape, np.float32))
    if layout == "nhwc":
        logits = logits.contiguous(memory_format=torch.channels_last)
    mode = "bilinear" if len(shape) == 4 else "trilinear"

    def rival():
        resized = torch.nn.functional.interpolate(logits, scale_factor=factor, mode=mode)
        return (resized.max(1).indices if threshold is None else resized > threshold).numpy()

    verdict = {"reduce": "argmax"} if threshold is None else {"threshold": threshold}
    ours = partial(jr.resize, logits.numpy(), factors=factor, layout="ncsp", threads=1, **verdict)
    assert np.mean(ours() != rival()) < 1e-4, "the results differ"
    return {"ours": ours, "rival": rival}


def run(seconds=1.0):
    import torch

    torch.set_num_threads(1)
    settle_heap()
    table = Table({"Job": "<50", "Ours, us": ">9", "PyTorch": ">8", "Ratio": ">7"})
    for name, *row in ROWS:
        ours, rival = race(contestants(*row), seconds).values()
        table.add(name, microseconds(ours), microseconds(rival), times(rival / ours))
    return table


if __name__ == "__main__":
    run()
