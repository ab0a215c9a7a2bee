"""The time from `python` to a first resized image, with a warm kernel cache."""

import os
import statistics
import subprocess
import sys
import tempfile
from functools import partial

from .tables import Table, times
from .timing import timed

ROUNDS = 30
IMAGE = "import numpy; image = numpy.zeros((480, 640, 3), numpy.uint8)"
RIVAL = "cv2.resize"
PROGRAMS = {
    "NumPy alone": "",
    RIVAL: "import cv2; cv2.resize(image, (224, 224))",
    "jr.resize": "import jitresample as jr; jr.resize(image, (224, 224), layout='hwc')",
    "interop.opencv.resize": "from jitresample.interop import opencv; opencv.resize(image, (224, 224))",
}
# Leaves as soon as there is a result, so that the interpreter's shutdown is not timed.
LEAVE = "import os; os._exit(0)"


def measure(rounds):
    """The seconds of each program in each round. They take turns, after one run that fills the caches."""
    with tempfile.TemporaryDirectory() as folder:
        # An installed package has bytecode, which a checkout may lack.
        caches = {"JITRESAMPLE_CACHE_DIR": "", "XDG_CACHE_HOME": folder, "PYTHONPYCACHEPREFIX": f"{folder}/bytecode"}
        start = partial(subprocess.run, env=os.environ | caches | {"PYTHONDONTWRITEBYTECODE": ""}, check=True)
        calls = {
            name: partial(start, [sys.executable, "-c", f"{IMAGE}\n{code}\n{LEAVE}"]) for name, code in PROGRAMS.items()
        }
        turns = [{name: timed(call) for name, call in calls.items()} for _ in range(1 + rounds)]
    return {name: [turn[name] for turn in turns[1:]] for name in calls}


def run(rounds=ROUNDS):
    seconds, table = measure(rounds), Table({"Program": "<22", "Median, ms": ">10", "Time over OpenCV's": ">18"})
    for name, ours in seconds.items():
        ratio = statistics.median(each / theirs for each, theirs in zip(ours, seconds[RIVAL], strict=True))
        table.add(name, f"{1000 * statistics.median(ours):.0f}", times(ratio))
    return table


if __name__ == "__main__":
    run()
