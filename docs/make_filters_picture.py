"""Draws docs/filters.png: `python docs/make_filters_picture.py`. Pillow only adds the labels and saves."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import jitresample as jr

ALGORITHMS = ["nearest", "linear", "cubic", "lanczos", "area"]
TILE, GAP, LEFT, TOP = 160, 8, 110, 30


def rings(side=1200):
    """Rings that get finer outwards, beyond what a tile can hold."""
    y, x = np.indices((side, side)) - (side - 1) / 2
    return np.rint(127.5 + 127.5 * np.cos(np.pi * (x**2 + y**2) / (2.5 * side))).astype(np.uint8)


def shapes():
    """Hard edges in greys that leave room for overshoot."""
    image = np.full((12, 12), 70, np.uint8)
    image[2:6, 2:6] = image[9, 2] = image[np.arange(10, 3, -1), np.arange(4, 11)] = 200
    return image


def draw():
    rows = {
        "12 to 160": (shapes(), False),
        "1200 to 160": (rings(), False),
        "1200 to 160,\nantialias": (rings(), True),
    }
    pitch = TILE + GAP
    canvas = Image.new("L", (LEFT + pitch * len(ALGORITHMS), TOP + pitch * len(rows)), 255)
    pen, font = ImageDraw.Draw(canvas), ImageFont.load_default(16)
    for column, algorithm in enumerate(ALGORITHMS):
        pen.text((LEFT + column * pitch + TILE / 2, TOP / 2), algorithm, 0, font, anchor="mm")
    for row, (label, (image, antialias)) in enumerate(rows.items()):
        pen.text((GAP, TOP + row * pitch + TILE / 2), label, 0, font, anchor="lm")
        for column, algorithm in enumerate(ALGORITHMS):
            tile = jr.resize(image, (TILE, TILE), algorithm, antialias=antialias)
            canvas.paste(Image.fromarray(tile), (LEFT + column * pitch, TOP + row * pitch))
    return canvas


if __name__ == "__main__":
    draw().save(Path(__file__).with_name("filters.png"), optimize=True)
