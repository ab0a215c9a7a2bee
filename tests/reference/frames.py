"""Video frames, boxes and patches, in float64."""

import numpy as np

from .resampling import resample

#: The shares of red and of blue in luma.
_SHARES = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722)}


def rgb_of(y, u, v, matrix="bt601", full_range=False):
    """The HWC image of 4:2:0 planes, not rounded. Each chroma sample serves its 2 x 2 pixels."""
    u, v = (np.kron(plane, np.ones((2, 2)))[: y.shape[0], : y.shape[1]] for plane in (u, v))
    return _converted(y, u, v, matrix, full_range)


def shrunk_rgb_of(y, u, v, size, algorithm):
    """The image of planes that are each resized first."""
    planes = [
        resample(plane[None, None], size, algorithm, antialias=True, roi=[(0, side / step) for side in y.shape])[0, 0]
        for plane, step in [(y, 1), (u, 2), (v, 2)]
    ]
    return _converted(*planes, "bt601", False)


def _converted(y, u, v, matrix, full_range):
    (red, blue), u, v = _SHARES[matrix], u - 128, v - 128
    luma, u, v = (y / 255, u / 255, v / 255) if full_range else ((y - 16.0) / 219, u / 224, v / 224)
    r, b = luma + 2 * (1 - red) * v, luma + 2 * (1 - blue) * u
    return np.clip(np.dstack([r, (luma - red * r - blue * b) / (1 - red - blue), b]), 0, 1) * 255


def boxed(image, box, size, algorithm="linear", antialias=True, fill=0):
    """A box of an HWC image that is surrounded by `fill`, as CHW."""
    (top, left, height, width), (rows, columns, channels) = map(float, box), image.shape
    taps = 4 * max(height / size[0], width / size[1], 1)
    margin = int(max(-top, -left, top + height - rows, left + width - columns, 0) + taps + 2)
    padded = np.zeros((rows + 2 * margin, columns + 2 * margin, channels)) + fill
    padded[margin:-margin, margin:-margin] = image
    roi = [(top + margin, top + margin + height), (left + margin, left + margin + width)]
    return resample(padded.transpose(2, 0, 1)[None], size, algorithm, antialias=antialias, roi=roi)[0]


def patches_of(batch, side):
    """The tokens of an NCHW batch."""
    corners = [(y, x) for y in range(0, batch.shape[2], side) for x in range(0, batch.shape[3], side)]
    return np.stack([batch[:, :, y : y + side, x : x + side].reshape(len(batch), -1) for y, x in corners], axis=1)
