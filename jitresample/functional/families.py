"""Decides when a kind of resize stops planning each shape in Python, and runs the new shapes from then on.

No decision here shows in a result: every member gives the bits of the plan that Python would make.
"""

import struct
import sys
from _thread import get_ident
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from time import perf_counter
from typing import Any, TypeVar

import numpy as np

from ..model.dtypes import Array
from ..model.geometry import Axis
from ..model.machine import Machine
from ..pd import memo
from ..pd.resize.family import AXES_FROM, Kin, RequestWords
from ..pd.resize.members import PlannedMember
from ..runtime import cache, warming
from ..runtime.launch import Job
from ..specs.arguments import word_codes
from ..specs.launch import Plan, Spec
from ..specs.resize.family import MAX_MEMBERS, Order, Request

#: A family opens at its third compile, or with this many shapes. A program with a few fixed shapes never pays for it.
COMPILES_BEFORE_OPENING, SHAPES_BEFORE_OPENING = 2, 8
#: A shape gets a plan of its own when it has come this often among the latest so many.
RETURNS, REMEMBERED_SHAPES = 4, 128
#: An audit takes a millisecond or two. They come after this much time in the family's calls, and ever more seldom.
FIRST_AUDIT_SECONDS, LAST_AUDIT_SECONDS = 0.05, 2.0
#: A tuned member is compiled when this much has been lost without it, which is about two compiles.
REPAYING_SECONDS = 0.25

_ORDER = struct.Struct(word_codes(Order))
_DECLINED = Order._fields.index("declined")
_USUAL_BYTES, _MOST_USUAL_BYTES, _MOST_BYTES = 2**16, 2**20, 2**31
_NO_MEMORY = np.empty(0)
_MOST_FAMILIES = 32
_Key = TypeVar("_Key")
# Without a GIL, threads that shared a tally would wait for each other. A prime spreads their ids, which are aligned.
_TALLIES = 1 if getattr(sys, "_is_gil_enabled", lambda: True)() else 61


class _Tally:
    """What each call of a family writes."""

    def __init__(self) -> None:
        self.returns: dict[int, int] = {}
        self.unaudited = 0.0


class Family:
    """Any number of threads may use it. They may lose a count to each other, which only delays a decision."""

    def __init__(self, kin: Kin, threads: int | None, subject: object) -> None:
        self.kin, self._threads, self._subject = kin, threads, subject
        # The last word of a `Request` is skipped: the first stage sets it if it declines that request.
        self._request = struct.Struct(word_codes(Request)[:-1] + "8x" + "d" * (kin.rank * len(Axis._fields)))
        #: The members, and the job that points to their tables. None until the family opens.
        self._open: tuple[dict[Spec, PlannedMember], Job] | None = None
        self._planned: list[PlannedMember] = []
        self._shapes = self._compiles = 0
        self._tallies: defaultdict[int, _Tally] = defaultdict(_Tally)
        self._bytes_each = _USUAL_BYTES
        self._audit_seconds = FIRST_AUDIT_SECONDS
        self._lost: dict[Spec, float] = {}
        for machine in warming.machines(kin.machine) if kin.has_members else ():
            members = Kin(kin.like, kin.rule, kin.rank, machine).general_members()
            warming.store([kin.spec, *(member.variant.spec for member in members)], machine.isa)

    @property
    def is_open(self) -> bool:
        return self._open is not None

    def takes(self, shape: Hashable) -> bool:
        """Whether to `run` a call. Otherwise it is time to plan it in Python, unless the family `opens_for` it."""
        if self._open is None:
            return False
        returns, mark = self._tallies[get_ident() % _TALLIES].returns, hash(shape)
        if len(returns) > REMEMBERED_SHAPES:
            returns.clear()
        count = returns[mark] = returns.get(mark, 0) + 1
        return count < RETURNS

    def opens_for(self, plan: Callable[[Machine], Plan], shapes: int = 1) -> bool:
        """Opens, if that is better than to run the plan of some new shapes."""
        if self._open is not None or not self.kin.has_members:
            return False
        self._shapes += shapes
        isa = self.kin.machine.isa
        if self._shapes < SHAPES_BEFORE_OPENING:
            # A script may run but once the shape that its program will repeat.
            if warming.is_on():
                return False
            missing = {task.spec for task in plan(self.kin.machine).tasks if not cache.is_at_hand(task.spec, isa)}
            if self._shapes == 1 and not missing:
                return False
            self._compiles += len(missing)
            if self._compiles <= COMPILES_BEFORE_OPENING and not self._is_at_hand():
                return False
        self.open()
        return True

    def _is_at_hand(self) -> bool:
        isa = self.kin.machine.isa
        # Asked first, so that the members are not planned in vain.
        if not cache.is_at_hand(self.kin.spec, isa):
            return False
        return cache.are_at_hand([each.variant.spec for each in self._general()], isa)

    def _general(self) -> list[PlannedMember]:
        self._planned = self._planned or list(self.kin.general_members())
        return self._planned

    def open(self) -> None:
        self.adopt(*self._general())

    def adopt(self, *members: PlannedMember) -> None:
        machine = self.kin.machine
        known = {member.variant.spec: member for member in reversed(members)} | (self._open[0] if self._open else {})

        def plan(_: Machine) -> Plan:
            addresses = [cache.kernel(spec, machine.isa).address for spec in known]
            return Plan((), ((self.kin.first_stage(known, addresses),),))

        if len(known) <= MAX_MEMBERS:
            self._open = known, Job(plan, machine, self._threads, self._subject)

    def serve(self, requests: Sequence[RequestWords], *arrays: Array) -> None:
        """Runs valid requests in whichever way is best by now. Their slots count `arrays` from 1."""
        key = (self, *requests)
        job = memo.find(key)
        if job is None:
            plan = partial(self.kin.plan, requests)
            if self.takes(key) or self.opens_for(plan, len({each[AXES_FROM:] for each in requests})):
                return self.run(requests, *arrays)
            job = memo.keep(key, Job(plan, self.kin.machine, self._threads, self._subject))
        job.run(_NO_MEMORY, *arrays)
        return None

    def run(self, requests: Sequence[RequestWords], *arrays: Array) -> None:
        """As `serve`, on the members of the open family."""
        # The local keeps the members alive, should another thread adopt one meanwhile.
        opened, began, count, layout = self._open, perf_counter(), len(requests), self._request
        assert opened is not None
        nbytes = self._bytes_each * count
        while True:
            memory: Any = np.empty(nbytes >> 3, np.int64)
            _ORDER.pack_into(memory, 0, nbytes, count, 0, 0)
            for index, request in enumerate(requests):
                layout.pack_into(memory, _ORDER.size + index * layout.size, *request)
            if opened[1].run(memory, *arrays):
                break
            # The tables did not fit.
            nbytes *= 4
            self._bytes_each = min(nbytes // count, _MOST_USUAL_BYTES)
            if nbytes > max(_MOST_BYTES, count * _MOST_USUAL_BYTES):
                return self._run_in_python(requests, arrays)
        if memory[_DECLINED]:
            flags = memory[len(Order._fields) + len(word_codes(Request)) - 1 :: layout.size >> 3]
            return self._run_in_python([each for each, flag in zip(requests, flags, strict=False) if flag], arrays)
        tally = self._tallies[get_ident() % _TALLIES]
        tally.unaudited += perf_counter() - began
        if tally.unaudited > self._audit_seconds:
            tally.unaudited = 0.0
            self._audit(requests[-1], Order(*_ORDER.unpack_from(memory)).cost, opened[0])
        return None

    def _run_in_python(self, requests: Sequence[RequestWords], arrays: Sequence[Array]) -> None:
        Job(partial(self.kin.plan, requests), self.kin.machine, self._threads, self._subject).run(_NO_MEMORY, *arrays)

    def _audit(self, request: RequestWords, cost: float, members: dict[Spec, PlannedMember]) -> None:
        """Takes one request as a sample of those since the last audit, and sees what its own kernel would save."""
        seconds = self._audit_seconds
        self._audit_seconds = min(seconds * 1.1, LAST_AUDIT_SECONDS)
        tuned = self.kin.tuned_member(request)
        if tuned is None or tuned.cost >= cost or (spec := tuned.variant.spec) in members:
            return
        self._lost[spec] = self._lost.get(spec, 0) + seconds * (1 - tuned.cost / cost)
        if self._lost[spec] >= REPAYING_SECONDS or cache.is_at_hand(spec, self.kin.machine.isa):
            self.adopt(tuned)


def remember(families: dict[_Key, Family], key: _Key, family: Family) -> Family:
    """Adds to the families of a kind of call. They need a bound: a transposed source has another at each size."""
    if len(families) >= _MOST_FAMILIES:
        # Those that never opened go first.
        for old, _ in sorted(families.copy().items(), key=lambda each: each[1].is_open)[: _MOST_FAMILIES // 2]:
            families.pop(old, None)
    families[key] = family
    return family
