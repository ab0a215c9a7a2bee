"""Marks for tests that only some systems can run, and what those tests do differently on each."""

import os
import platform
import signal
import sys
from contextlib import contextmanager

import pytest

from jitresample.model.isa import HOST_ARCH

ON_WINDOWS = sys.platform == "win32"
#: `scripts/platform` sets this for qemu.
EMULATED = "QEMU_CPU" in os.environ
IS_ROOT = not ON_WINDOWS and os.geteuid() == 0
#: What faulthandler says when a protected page is touched.
FAULT = {"win32": b"access violation", "darwin": b"Bus error"}.get(sys.platform, b"Segmentation fault")

forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
needs_posix = pytest.mark.skipif(ON_WINDOWS, reason="needs POSIX's users, modes, limits or signals")
needs_windows = pytest.mark.skipif(not ON_WINDOWS, reason="needs Windows")
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's /proc, control groups or affinity")
measures_memory = pytest.mark.skipif(
    sys.platform != "linux" or EMULATED, reason="reads or caps memory as Linux does, and qemu does not"
)
caps_workers = pytest.mark.skipif(
    EMULATED or "WINEPREFIX" in os.environ, reason="qemu or Wine alone takes a Dask worker past its memory limit"
)
ON_ARM = HOST_ARCH == "aarch64"
rival_differs_on_arm = pytest.mark.xfail(ON_ARM, reason="the library's own results on Arm are not those on x86-64")


def cap_memory(nbytes):
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (nbytes, nbytes))


def peak_memory():
    """The most bytes that this process has held on Linux. `getrusage` would start from the peak of its parent."""
    with open("/proc/self/status") as status:
        return next(1024 * int(line.split()[1]) for line in status if line.startswith("VmHWM:"))


def keep_to_one_cpu():
    if ON_WINDOWS:
        import ctypes

        assert ctypes.windll.kernel32.SetProcessAffinityMask(ctypes.c_void_p(-1), ctypes.c_size_t(1))
    else:
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def press_ctrl_c():
    if ON_WINDOWS:  # where `os.kill` would end the process
        signal.raise_signal(signal.SIGINT)
    else:
        os.kill(os.getpid(), signal.SIGINT)


@contextmanager
def acting_as(user):
    """Changes root's effective user. Before 2.33, glibc's `faccessat` looks only at the real one, so that goes too."""
    library, version = platform.libc_ver()
    is_old = library == "glibc" and tuple(map(int, version.split("."))) < (2, 33)
    become = (lambda who: os.setresuid(who, who, 0)) if is_old else os.seteuid
    become(user)
    try:
        yield
    finally:
        become(0)


def let_others_write(path):
    if ON_WINDOWS:
        set_rights(path, "(A;;FA;;;WD)")
    else:
        path.chmod(0o777)


def set_rights(path, entries):
    """Replaces a file's access list on Windows. The entries are in SDDL."""
    import ctypes

    advapi32, descriptor, dacl = ctypes.windll.advapi32, ctypes.c_void_p(), 4
    parse = advapi32.ConvertStringSecurityDescriptorToSecurityDescriptorW
    assert parse(f"D:P{entries}", 1, ctypes.byref(descriptor), None)
    assert advapi32.SetFileSecurityW(str(path), dacl, descriptor)
