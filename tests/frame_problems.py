"""Crops, video frames, composites and patches, drawn from a seed and checked as `problems.py` does it."""

from dataclasses import dataclass

import numpy as np

import jitresample as jr
from tests import reference
from tests.call_problems import fitted
from tests.guards import guarded_copy
from tests.problems import ALGORITHMS, pick
from tests.reference.frames import boxed, patches_of, rgb_of, shrunk_rgb_of


def yuv_frame(rng, height, width, format, **options):
    """A frame of guarded planes, its RGB image, which is checked here, and its Y, U and V."""
    sizes = [(height, width), *[((height + 1) // 2, (width + 1) // 2)] * 2]
    y, u, v = (rng.integers(0, 256, size, np.uint8) for size in sizes)
    planes = {"i420": (y, u, v), "nv12": (y, np.dstack([u, v])), "nv21": (y, np.dstack([v, u]))}[format]
    frame = jr.Yuv([guarded_copy(plane, at_end=rng.random() < 0.6) for plane in planes], format, **options)
    image = jr.preprocess([frame], (height, width), "nearest", out_dtype="u8", out_layout="nhwc")[0]
    assert np.abs(image - rgb_of(y, u, v, **options)).max() < 0.6
    return frame, image, (y, u, v)


def random_boxes(rng, count, height, width):
    sides = rng.uniform(0.02, 0.8, (count, 2)) * (height, width)
    return np.hstack([rng.uniform(-0.3, 1, (count, 2)) * (height, width), sides])


@dataclass
class FrameProblem:
    #: A video format, "over" for alpha over a background, "grey", or a dtype.
    source: str
    shape: tuple[int, int, int]
    size: tuple[int, int]
    has_boxes: bool
    options: dict
    rng: np.random.Generator

    @staticmethod
    def draw(seed, repeat=0, scale=1):
        kinds, rng = np.random.default_rng(seed), np.random.default_rng([seed, repeat, 5])
        source = pick(kinds, ["nv12", "nv21", "i420", "over", "grey", "u8", "u8", "u16", "f32"])
        channels = {"over": 4}.get(source, pick(kinds, [1, 3, 3, 4, 6]) if source[0] in "uf" else 3)
        side = pick(kinds, [None, None, 1, 7, 16])
        sides = rng.integers(1, [pick(rng, [4, 200 * scale + 30, 600 * scale + 100]) for _ in range(4)]).tolist()
        size = tuple(-(-each // (side or 1)) * (side or 1) for each in sides[2:])
        options = {"algorithm": pick(kinds, ALGORITHMS), "antialias": bool(kinds.random() < 0.6), "patches": side}
        options |= {"out_layout": "nchw" if side else pick(kinds, ["nchw", "nhwc"]), "threads": pick(rng, [1, 3])}
        options |= {"out_dtype": pick(kinds, ["f32", "f32", "f16", "u8"]), "fill": pick(kinds, [0, 114, 99.5])}
        options |= {"reverse_channels": bool(kinds.random() < 0.3)}
        has_boxes = bool(kinds.random() < 0.6) and source not in ("over", "grey")
        if not has_boxes:
            options |= {"fit": pick(kinds, ["stretch", "crop", "letterbox"]), "flips": [bool(kinds.random() < 0.3)]}
        return FrameProblem(source, (*sides[:2], channels), size, has_boxes, options, rng)

    def _shrunk_size(self):
        """The fitted size of a video frame that is resized plane by plane."""
        algorithm, antialias = self.options["algorithm"], self.options["antialias"]
        if (
            self.source[0] not in "ni"
            or self.has_boxes
            or algorithm == "nearest"
            or not (antialias or algorithm == "area")
        ):
            return None
        scale = jr.placement(self.shape[:2], self.size, self.options["fit"]).scale
        return np.rint(np.multiply(scale, self.shape[:2])).astype(int).tolist() if max(scale) <= 1 / 3 else None

    def _frame(self):
        """What is passed, the image that it stands for, and the options that make it so."""
        if self.source[0] in "ni":
            frame, image, planes = yuv_frame(self.rng, *self.shape[:2], self.source)
            size = self._shrunk_size()
            return frame, shrunk_rgb_of(*planes, size, self.options["algorithm"]) if size else image, {}
        dtype = self.source if self.source[0] in "uf" else "u8"
        frame = guarded_copy(reference.random_array(self.rng, self.shape, dtype), at_end=self.rng.random() < 0.6)
        if self.source == "over":
            alpha = frame[..., 3:] / 255
            image = np.rint(frame[..., :3] * alpha + np.multiply((250, 0, 99), 1 - alpha))
            return frame, image.astype(np.uint8), {"background": (250, 0, 99)}
        if self.source == "grey":
            return frame, ((frame @ [[19595], [38470], [7471]] + 2**15) >> 16).astype(np.uint8), {"mode": "L"}
        return frame, frame, {}

    def check(self):
        (frame, image, reading), options = self._frame(), self.options
        image = image[:, :: -1 if options.get("flips") == [True] else 1, :: -1 if options["reverse_channels"] else 1]
        shaping = {name: options[name] for name in ("algorithm", "antialias", "fill", "fit") if name in options}
        means = self.rng.integers(4, size=image.shape[2]) / 4
        if self.has_boxes:
            # On a coarse grid, so that the reference's sums of edges are exact too.
            boxes = np.ceil(random_boxes(self.rng, pick(self.rng, [1, 2, 9]), *self.shape[:2]) * 2**20) / 2**20
            exact = np.stack([boxed(image, box, self.size, **shaping) for box in boxes])
            exact = exact if image.dtype.kind == "f" else reference.dtypes.saturate(exact, image.dtype)
        else:
            exact = fitted(image, self.size, **shaping)[None]
        exact = exact / 2 - means[:, None, None]
        exact = patches_of(exact, options["patches"]) if options["patches"] else exact
        exact = np.moveaxis(exact, 1, -1) if options["out_layout"] == "nhwc" else exact
        out = guarded_copy(np.ones(exact.shape, reference.DTYPES[options["out_dtype"]]), at_end=self.rng.random() < 0.6)
        if self.has_boxes:
            jr.crops(frame, self.size, boxes=boxes, scale=0.5, mean=means, out=out, **options)
        else:
            jr.preprocess([frame], self.size, scale=0.5, mean=means, out=out, **reading, **options)
        peaks = np.append(image.ravel(), np.array(options["fill"]).astype(image.dtype))
        # Half of: a quarter of a level in each plane, times its weight, and the rounding of the colour.
        slack = 0.7 if self._shrunk_size() else 2e-5
        reference.assert_accurate(out, exact, peaks, wide=True, gain=0.5, slack=slack)
