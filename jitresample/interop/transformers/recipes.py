"""What a processor's settings ask for."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from ...model.errors import InvalidArgument, Unsupported
from ...model.geometry import check_axis_limit
from ...model.parsing import flag, integer, invalid, number, shown
from ...model.pillow_rules import FILTERS, NEAREST
from ...pd import memo

Size = tuple[int, int]


class Kind(Enum):
    PLAIN = auto()
    #: Crops as a part of its resize, and never pads.
    CONVNEXT = auto()
    #: Never crops, and tells its padding by `pixel_mask`.
    DETR = auto()


#: By the start of the class's name.
KINDS = dict.fromkeys(["Bit", "Blip", "CLIP", "DeiT", "Siglip", "ViT"], Kind.PLAIN)
KINDS |= {"ConvNext": Kind.CONVNEXT, "Detr": Kind.DETR}

_FOLLOWED = {"do_resize", "size", "default_to_square", "resample", "do_center_crop", "crop_size", "do_pad", "pad_size"}
_FOLLOWED |= {"do_rescale", "rescale_factor", "do_normalize", "image_mean", "image_std", "crop_pct"}
_FOLLOWED |= {"do_convert_rgb", "input_data_format", "return_tensors"}
# These have no part in the pixels.
_FOLLOWED |= {"disable_grouping", "image_seq_length", "format", "do_convert_annotations", "return_segmentation_masks"}
#: Any other setting is followed only while it has one of these values, or else None.
_NEUTRAL = {"data_format": "channels_first", "device": "cpu"}
#: From this side on, ConvNext stretches to a square and does not crop.
_CONVNEXT_STRETCHES_FROM = 384
_SIZINGS = {
    frozenset(keys)
    for keys in (["height", "width"], ["shortest_edge"], ["shortest_edge", "longest_edge"], ["max_height", "max_width"])
}
_PLAIN, _VARIES = frozenset([type(None), bool, int, float, str]), object()


class Recipe(NamedTuple):
    #: With the keys of one of `_SIZINGS`, or with none if images keep their size.
    sizing: Mapping[str, int]
    resample: int
    crop: Size | None
    scale: float | None
    #: The mean and the standard deviation, as they were given.
    normalising: tuple[Any, Any] | None
    pads: bool
    #: What to pad to; None for the largest sides of the batch.
    padded: Size | None
    has_mask: bool
    #: The numbers of `scale` and `normalising` for each kind of picture so far.
    numbers: dict[tuple[int, float], tuple[tuple[float, ...], ...]]

    def size_of(self, height: int, width: int) -> Size:
        """The size that a whole image is resized to. Each rounding is the processor's."""
        sizing, short, long = self.sizing, min(height, width), max(height, width)
        if "height" in sizing:
            return sizing["height"], sizing["width"]
        if "max_height" in sizing:
            ratio = min(sizing["max_height"] / height, sizing["max_width"] / width)
            return int(height * ratio), int(width * ratio)
        exact: float = sizing.get("shortest_edge", short)
        if "longest_edge" in sizing and long / short * exact > sizing["longest_edge"]:
            exact = sizing["longest_edge"] * short / long
        if round(exact) == short:
            return height, width
        sides = round(exact), int(exact * long / short)
        return sides[::-1] if width < height else sides


def recipe_of(kind: Kind, settings: Mapping[str, Any]) -> Recipe:
    """Settings that cannot change, as a processor's own cannot but for its `SizeDict`s, are parsed once."""
    types = tuple(map(type, settings.values()))
    key = kind, types, *settings, *[_constant(each) if type(each) not in _PLAIN else each for each in settings.values()]
    return _parse(kind, settings) if _VARIES in key else memo.find(key) or memo.keep(key, _parse(kind, settings))


def _constant(given: Any) -> object:
    items = tuple(vars(given).values()) if hasattr(given, "shortest_edge") else given
    is_constant = isinstance(given, Enum) or (type(items) is tuple and _PLAIN.issuperset(map(type, items)))
    return items if is_constant else _VARIES


def _parse(kind: Kind, settings: Mapping[str, Any]) -> Recipe:
    for name, value in settings.items():
        if not (value is None or name in _FOLLOWED or (isinstance(value, str) and value == _NEUTRAL.get(name))):
            raise Unsupported(f"{name} is not followed; got {shown(value)}. Call the processor itself for that")

    sizing, resample, crop = {}, NEAREST, None
    if is_on(settings, "do_resize"):
        sizing = _sides(settings, "size", is_on(settings, "default_to_square"))
        resample = _resample(settings["resample"])
    if kind is not Kind.DETR and is_on(settings, "do_center_crop"):
        crop = _frame(settings, "crop_size")
    if kind is Kind.CONVNEXT and sizing:
        if crop:
            raise Unsupported("do_center_crop is not followed for ConvNext, whose resize crops already")
        sizing, crop = _convnext(sizing, settings["crop_pct"])
    if kind is Kind.DETR and sizing.keys() == {"shortest_edge"}:
        raise invalid("size", sizing, "one with a longest_edge too")
    scale = number("rescale_factor", settings["rescale_factor"]) if is_on(settings, "do_rescale") else None
    normalising = (settings["image_mean"], settings["image_std"]) if is_on(settings, "do_normalize") else None
    pads = kind is not Kind.CONVNEXT and is_on(settings, "do_pad")
    padded = _frame(settings, "pad_size") if pads and settings["pad_size"] is not None else None
    return Recipe(sizing, resample, crop, scale, normalising, pads, padded, pads and kind is Kind.DETR, {})


def is_on(settings: Mapping[str, Any], name: str) -> bool:
    return (given := settings[name]) is not None and flag(name, given)


def one_of(settings: Mapping[str, Any], name: str, *allowed: str) -> str | None:
    given = settings[name]
    if given is None or (isinstance(given, str) and given in allowed):
        return given
    raise invalid(name, given, f"None, {' or '.join(allowed)}")


def _convnext(sizing: dict[str, int], crop_pct: object) -> tuple[dict[str, int], Size | None]:
    if "shortest_edge" not in sizing:
        raise invalid("size", sizing, "one with a shortest_edge")
    side = sizing["shortest_edge"]
    if side >= _CONVNEXT_STRETCHES_FROM:
        return {"height": side, "width": side}, None
    share = number("crop_pct", crop_pct)
    if not 2.0**-16 < share <= side:
        raise invalid("crop_pct", crop_pct, "a share of the shorter side, such as 0.875")
    return {"shortest_edge": int(side / share)}, (side, side)


def _resample(given: Any) -> int:
    if not (isinstance(given, int) and (given == NEAREST or given in FILTERS)):
        raise Unsupported(f"resample must be a member of Pillow's Image.Resampling; got {shown(given)}")
    return int(given)


def _sides(settings: Mapping[str, Any], name: str, is_square: bool) -> dict[str, int]:
    given = settings[name]
    if isinstance(given, int):
        sides = {"height": given, "width": given} if is_square else {"shortest_edge": given}
    elif isinstance(given, (tuple, list)) and len(given) == 2:
        sides = {"height": given[0], "width": given[1]}
    elif isinstance(given, dict) or hasattr(given, "shortest_edge"):
        items = (given if isinstance(given, dict) else vars(given)).items()
        sides = {key: side for key, side in items if side is not None}
    else:
        raise invalid(name, given, "a number, (height, width) or a dict of sides")
    if frozenset(sides) not in _SIZINGS:
        raise Unsupported(f"{name} must have height and width, their max_, or shortest_edge; got {shown(sides)}")
    sides = {key: integer(name, side, 1) for key, side in sides.items()}
    check_axis_limit(name, tuple(sides.values()))
    return sides


def _frame(settings: Mapping[str, Any], name: str) -> Size:
    if "height" not in (sides := _sides(settings, name, True)):
        raise InvalidArgument(f"{name} must have a height and a width; got {sides}")
    return sides["height"], sides["width"]
