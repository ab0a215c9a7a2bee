"""Runs the resizes of `preprocess`: one launch for the images of each family, after one for their bars."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..model.dtypes import Array, parse_dtype
from ..model.fitting import Fitting
from ..model.machine import Machine
from ..model.matching import Case
from ..model.options import Fit
from ..model.rules import AxisRule
from ..pd import memo
from ..pd.output import Ending
from ..pd.resize.batches import FIRST_SOURCE_SLOT, BatchPlanner, Crop, Region
from ..pd.tensors import Tensor
from .families import Family, remember
from .images import Form
from .presizing import Presizer


class Constants(NamedTuple):
    #: The gain, the bias and the fill in source units, with a value for each channel.
    rows: Array
    #: Whether the first two change anything.
    normalise: bool


class Placer:
    """Writes images into batches that have the strides of `dst`."""

    def __init__(
        self,
        machine: Machine,
        rule: AxisRule,
        fitting: Fitting,
        channels: int,
        dst: Tensor,
        ending: Ending,
        threads: int | None,
    ) -> None:
        self._planner, self._threads = BatchPlanner(machine, rule, fitting, channels, dst, ending), threads
        self.rule, self.fitting = rule, fitting
        self._width, self._is_interleaved = fitting.frame[1], dst.run(channels) > 1
        self.presizer = Presizer(rule, fitting, threads)
        self._has_bars = fitting.fit is Fit.LETTERBOX
        self._families: dict[tuple[Form, bool, Case, bool], Family] = {}

    def place(self, form: Form, crops: list[Crop], constants: Constants, dst: Array, arrays: list[Array]) -> None:
        planner, (rows, normalise) = self._planner, constants
        if self._has_bars:
            # One row of the batch, and laid out as that is.
            fill = np.empty((self._width, rows.shape[1]), rows.dtype, "C" if self._is_interleaved else "F")
            fill[...] = rows[2]
            w, c = fill.strides
            if bars := [bar for crop in crops for bar in planner.bars(crop, (FIRST_SOURCE_SLOT, 0, 0, c, 0, 0, w))]:
                family = self._family((form[0], c * self._is_interleaved, w, None), normalise, None, of_bars=True)
                family.serve(bars, dst, rows, fill)
        for case, alike in self._by_case(crops) if self.fitting.match else [(False, crops)]:
            self._family(form, normalise, case, False).serve(list(map(planner.request, alike)), dst, rows, *arrays)

    def _by_case(self, crops: list[Crop]) -> Iterable[tuple[Case, list[Crop]]]:
        by_case: dict[Case, list[Crop]] = {}
        for crop in crops:
            by_case.setdefault(self._planner.case(crop), []).append(crop)
        return by_case.items()

    def place_regions(
        self, form: Form, regions: list[Region], constants: Constants, dst: Array, arrays: list[Array]
    ) -> None:
        requests = list(map(self._planner.region_request, regions))
        self._family(form, constants.normalise, False, False).serve(requests, dst, constants.rows, *arrays)

    def _family(self, form: Form, normalise: bool, case: Case, of_bars: bool) -> Family:
        if family := self._families.get(key := (form, normalise, case, of_bars)):
            return family
        kin = self._planner.kin(parse_dtype("dtype", form[0]), normalise, *form[1:], case, of_bars=of_bars)
        return remember(self._families, key, Family(kin, self._threads, "preprocess"))


placer_of = memo.kinds(Placer)
