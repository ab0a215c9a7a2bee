"""Hugging Face's image processors, with the `pixel_values` of their Pillow back ends.

Nothing here imports `transformers` before it is given one of its processors.
"""

from importlib import import_module
from typing import Any

import numpy as np

from ...model.errors import InvalidArgument, Unsupported
from ...model.parsing import invalid, shown
from .batches import batch_of
from .pictures import pictures_of
from .recipes import KINDS, one_of, recipe_of

__all__ = ["image_processor"]


def image_processor(processor: Any) -> "ImageProcessor":
    """Wraps an image processor of `transformers`, of either back end. Call the result as you would the processor."""
    return ImageProcessor(processor)


class ImageProcessor:
    """All attributes are the processor's own, to read and to set, and each call looks at them anew."""

    __slots__ = ("_kind", "_pillow_twin", "_processor")

    def __init__(self, processor: Any) -> None:
        processor = processor._processor if isinstance(processor, ImageProcessor) else processor
        given = type(processor)
        name = given.__name__.removesuffix("Pil")
        kind = KINDS.get(name.removesuffix("ImageProcessor"))
        if not any(each.__module__.startswith("transformers.") for each in given.__mro__):
            raise invalid("processor", processor, "an image processor of transformers")
        if not (kind and given.__module__.startswith("transformers.")):
            hint = "; pass its image_processor" if hasattr(processor, "image_processor") else ""
            raise Unsupported(
                f"processor must be of a kind among {', '.join(KINDS)}, and no subclass; got {given.__name__}{hint}"
            )
        import transformers

        twin = getattr(transformers, name + "Pil", None)
        if twin is None:
            raise Unsupported(f"transformers {transformers.__version__} has no {name}Pil to follow; upgrade it")
        for slot, value in zip(self.__slots__, (kind, twin(), processor), strict=True):
            object.__setattr__(self, slot, value)
        recipe_of(kind, self._settings({}))

    def __call__(self, images: Any, *annotations: Any, **overrides: Any) -> Any:
        from transformers.image_processing_base import BatchFeature

        if any(each is not None for each in annotations):
            raise Unsupported(f"only images may be given by position, and no annotations; got {shown(annotations)}")
        settings = self._settings(overrides)
        recipe, tensor_type = recipe_of(self._kind, settings), one_of(settings, "return_tensors", "np", "pt")
        data = batch_of(pictures_of(images, self._pillow_twin, settings), recipe)
        if tensor_type is None:
            return BatchFeature({key: list(value) for key, value in data.items()})
        if not isinstance(values := data["pixel_values"], list):
            # The conversion of `BatchFeature` takes a tenth of a call.
            convert = import_module("torch").from_numpy if tensor_type == "pt" else np.asarray
            return BatchFeature({key: convert(value) for key, value in data.items()})
        if len(shapes := {each.shape for each in values}) > 1:
            raise InvalidArgument(f"return_tensors needs results of one shape; got {shown(sorted(shapes))}")
        return BatchFeature(data, tensor_type)

    preprocess = __call__

    def _settings(self, overrides: dict[str, Any]) -> dict[str, Any]:
        """As in the processor, an override of None is None, and not the processor's own value."""
        processor, names = self._processor, self._pillow_twin.valid_kwargs.__annotations__
        return {name: getattr(processor, name, None) for name in names} | overrides

    def __getattr__(self, name: str) -> Any:
        return getattr(self._processor, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._processor, name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return image_processor, (self._processor,)

    def __repr__(self) -> str:
        return f"image_processor({self._processor!r})"
