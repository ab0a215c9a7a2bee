"""One problem from start to finish: prepare everyone, check them, and time them in turn."""

import os
from dataclasses import dataclass, field

from . import rivals, stream
from .cases import Case
from .problems import Problem
from .process import settle_heap
from .timing import race

OURS = "jitresample"
STREAM = "stream"
DIFFERS = "its result differs from the reference"
NEAR_STREAM = 1.3
TIE = 0.95
# A race that ends within this factor, either way, is run again for longer.
CLOSE = 1.25
CLOSE_SECONDS = 0.4
#: What holds PyTorch, OpenVINO and OpenCV to AVX2, if it is set before they are imported.
AVX2_VARIABLES = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "OPENCV_CPU_DISABLE": "AVX512-SKX",
    "OPENCV_IPP": "avx2",
}


@dataclass(frozen=True)
class Settings:
    threads: int = 1
    isa: str | None = None
    rivals: tuple[str, ...] = tuple(rivals.RIVALS)
    seconds: float = 0.5

    def apply(self):
        settle_heap()
        if self.isa:
            os.environ["JITRESAMPLE_ISA"] = self.isa
        if self.isa == "avx2":
            os.environ.update(AVX2_VARIABLES)


@dataclass
class Outcome:
    """Times are in seconds. `ours` is None if jitresample failed, and `failure` says how.

    `stream` is measured only for one thread.
    """

    problem: Problem
    ours: float | None = None
    stream: float | None = None
    rivals: dict[str, float] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)
    sat_out: dict[str, str] = field(default_factory=dict)
    failure: str | None = None

    @property
    def fastest(self):
        return min(self.rivals, key=self.rivals.get, default=None)

    def ratio(self, rival=None):
        """The time of `rival`, or of the fastest one, over ours; None if either did not run."""
        theirs = self.rivals.get(rival or self.fastest)
        return theirs / self.ours if theirs and self.ours else None

    @property
    def is_memory_bound(self):
        """Whether we and the fastest rival are both near "stream"."""
        is_timed = self.stream and self.ratio()
        return bool(is_timed) and max(self.ours, self.rivals[self.fastest]) <= NEAR_STREAM * self.stream

    @property
    def is_tie(self):
        return self.is_memory_bound and TIE <= self.ratio() <= 1


def _one_line(error):
    return f"{type(error).__name__}: {error}".splitlines()[0]


def our_call(case, settings):
    """jitresample's call, once its result has passed the check."""
    from . import ours

    form = ours.form(case, settings)
    case.assert_accurate(form)
    return form.run


def rival_calls(name, case, settings):
    """`(calls, reason)`: the rival's forms that pass the check, and why any other sits out."""
    calls, reason = [], None
    # Each library refuses with exceptions of its own, when planning or on the first call.
    try:
        forms = list(rivals.adapter(name).forms(case, settings))
    except ImportError:
        raise
    except Exception as error:
        return calls, _one_line(error)
    for form in forms:
        try:
            if case.does_the_job(form):
                calls.append(form.run)
            else:
                reason = DIFFERS
        except Exception as error:
            reason = _one_line(error)
    return calls, reason


def contest(problem, settings):
    settings.apply()
    case, outcome = Case(problem), Outcome(problem)
    calls = {}
    try:
        calls[OURS] = our_call(case, settings)
    except Exception as error:
        outcome.failure = _one_line(error)

    forms = {}
    for name in settings.rivals:
        try:
            accepted, reason = rival_calls(name, case, settings)
        except ImportError as error:
            outcome.missing[name] = str(error)
            continue
        forms |= {(name, number): call for number, call in enumerate(accepted)}
        if reason and not accepted:
            outcome.sat_out[name] = reason

    threaded = settings.threads > 1
    calls |= forms | ({} if threaded else {STREAM: stream.call(case)})
    times = race(calls, settings.seconds, rivals=forms, threaded=threaded)
    best = min(map(times.get, forms), default=0)
    if settings.seconds < CLOSE_SECONDS and OURS in times and 1 / CLOSE < best / times[OURS] < CLOSE:
        # The others' times come from another moment, so they are scaled by how far ours has drifted.
        close = {name: call for name, call in calls.items() if name not in forms or times[name] < CLOSE * best}
        again = race(close, CLOSE_SECONDS, threaded=threaded)
        times = {name: seconds * again[OURS] / times[OURS] for name, seconds in times.items()} | again
    outcome.ours, outcome.stream = times.get(OURS), times.get(STREAM)
    for name, number in forms:
        outcome.rivals[name] = min(times[name, number], outcome.rivals.get(name, float("inf")))
    return outcome
