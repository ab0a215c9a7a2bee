"""The disk cache of compiled kernels. It holds code, so it trusts only what nobody but this user or root can write.

An entry is one file: a BLAKE2 digest of its key and its object code, and then that code.
Any failure to read is a miss, and any failure to write is ignored. A cache that is refused gives one warning.
"""

import os
import stat
import sys
import warnings
from _blake2 import blake2b  # `hashlib` has the same, but loads OpenSSL, which slows each start-up
from collections import Counter
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import llvmlite

from ..model.isa import Isa
from ..specs.launch import Spec

if sys.platform == "win32":
    from . import windows

MAX_BYTES = 64 * 2**20
_SUFFIX = ".kernel"
_ROOT = 0
_DIGEST_BYTES = 32
_hash = partial(blake2b, digest_size=_DIGEST_BYTES)
# A symbolic link is refused, and a FIFO does not block.
_NO_FOLLOW = sum(getattr(os, name, 0) for name in ("O_NOFOLLOW", "O_NONBLOCK"))
_READ_FLAGS = os.O_RDONLY | _NO_FOLLOW | getattr(os, "O_BINARY", 0)

# Why a look-up was last refused, and whether this process has said so.
_refused: str | None = None
_warned = False


def directory() -> Path | None:
    """Where kernels are kept; None if nowhere."""
    setting = os.environ.get("JITRESAMPLE_CACHE_DIR", "").strip()
    if setting.lower() == "off":
        return None
    try:
        folder = Path(setting).expanduser() if setting else _default_directory()
    except (RuntimeError, OSError, KeyError):  # no home folder
        return None
    return folder if setting or folder.is_absolute() else None


def _default_directory() -> Path:
    """Where `platformdirs` would put it. Importing that would add 10 ms to each start-up."""
    if sys.platform == "win32":
        return Path(os.environ["LOCALAPPDATA"], "jitresample", "Cache")
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    return Path(os.environ.get("XDG_CACHE_HOME", "").strip() or usual, "jitresample").expanduser()


def key_of(spec: Spec, isa: Isa) -> str:
    parts = (spec, isa, sys.platform, llvmlite.__version__, _GENERATOR_DIGEST)
    return _hash(repr(parts).encode()).hexdigest()


def _generator_digest() -> str:
    """A digest of every source file that can shape a kernel. The fronts' `tables.py` hold their rules."""
    # Plain strings and unbuffered files, since `pathlib` would add 2 ms to each start-up.
    package, digest = str(Path(__file__).parents[1]), _hash()
    try:
        sources = [f"{package}/runtime/compiler.py"]
        for layer, ending in {"interop": "tables.py", "kernels": ".py", "model": ".py", "specs": ".py"}.items():
            for folder, inner, names in os.walk(f"{package}/{layer}"):
                inner[:] = set(inner) - {"__pycache__"}
                sources += [f"{folder}/{name}" for name in names if name.endswith(ending)]
        for path in sorted(sources):
            with open(path, "rb", buffering=0) as file:
                digest.update(file.read())
    except OSError:  # installed without sources: no other process can be known to have the same generator
        digest.update(os.urandom(16))
    return digest.hexdigest()


# Read now: after an upgrade, a process that runs the old generator must not write under the new one's keys.
_GENERATOR_DIGEST = _generator_digest()


@cache
def _generator_is_unchanged() -> bool:
    """The generator is imported by the first compile, and may have been upgraded since its digest was read."""
    return _generator_digest() == _GENERATOR_DIGEST


def _user() -> int | None:
    return os.geteuid() if hasattr(os, "geteuid") else None


def _distrust(path: Path, status: os.stat_result) -> str | None:
    if sys.platform == "win32":
        return windows.distrust(path)
    if status.st_uid not in (_user(), _ROOT):
        return f"{path} belongs to user {status.st_uid}, who is neither this user nor root"
    if status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        return f"other users can write to {path}, until chmod go-w"
    return None


def refusal(path: Path) -> str | None:
    """Why the cache's folder, or an entry, is not used. None if it is, or if it does not exist."""
    try:
        status = path.stat()
        distrust = _distrust(path, status)
    except PermissionError:
        # Windows gives this error for an entry that is being replaced, too.
        return None if os.name == "nt" and path.suffix == _SUFFIX else f"this user cannot reach {path}"
    except OSError:
        return None
    readable = permits(path, os.X_OK if stat.S_ISDIR(status.st_mode) else os.R_OK)
    # Another process may have pruned it meanwhile.
    return distrust or (None if readable or not path.exists() else f"this user cannot read {path}")


def permits(path: Path, access: int) -> bool:
    return os.access(path, access, effective_ids=os.access in os.supports_effective_ids)


def warn_of_refusal() -> None:
    """Not part of `read`, whose thread is not the caller's: a filter may turn the warning into an error."""
    global _warned
    if _refused and not _warned:
        _warned = True
        message = f"jitresample refuses its disk cache, and compiles kernels again: {_refused}"
        warnings.warn(message, RuntimeWarning, stacklevel=1)


def _checksum(key: str, code: bytes) -> bytes:
    return _hash(key.encode() + code).digest()


def read(key: str) -> bytes | None:
    global _refused
    folder = directory()
    if folder is None:
        return None
    entry = folder / (key + _SUFFIX)
    if reason := refusal(folder) or refusal(entry):
        _refused = reason
        return None
    try:
        with open(entry, "rb", opener=lambda path, _: os.open(path, _READ_FLAGS)) as file:
            # The path may have come to name another file since it was judged.
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode) or _distrust(entry, status) or _distrust(folder, folder.stat()):
                return None
            content = file.read(min(status.st_size, MAX_BYTES))
    except OSError:
        return None
    code = content[_DIGEST_BYTES:]
    return code if content[:_DIGEST_BYTES] == _checksum(key, code) else None


def _create(path: str, flags: int) -> int:
    """Only root's cache can serve other users."""
    return os.open(path, flags | _NO_FOLLOW, 0o644 if _user() == _ROOT else 0o600)


def _make_folder(folder: Path) -> None:
    folder.mkdir(0o755 if _user() == _ROOT else 0o700, parents=True, exist_ok=True)
    if reason := refusal(folder):
        raise OSError(f"it is refused: {reason}")


def writable_directory() -> Path:
    """Raises `OSError` with the reason why kernels cannot be kept."""
    folder = directory()
    if folder is None:
        raise OSError("it is off; set JITRESAMPLE_CACHE_DIR to a folder")
    _make_folder(folder)
    if not permits(folder, os.W_OK):
        raise OSError(f"this user cannot write to {folder}")
    return folder


def pin(key: str) -> None:
    """Exempts an entry from pruning, until the generator is upgraded.

    Each process has a list of its own, since on Windows two that append to one file overwrite each other.
    """
    with open(writable_directory() / f"{_GENERATOR_DIGEST}.{os.getpid()}.pins", "a", opener=_create) as file:
        file.write(key + "\n")


def pinned(folder: Path) -> Counter[str]:
    """How often each key has been pinned."""
    lists = folder.glob(f"{_GENERATOR_DIGEST}.*.pins")
    return Counter([key for each in lists for key in each.read_text("latin-1").split()])


def write(key: str, code: bytes) -> None:
    folder = directory()
    if folder is None or not _generator_is_unchanged():
        return
    draft = folder / f"{key}.{os.urandom(8).hex()}{_SUFFIX}"
    with suppress(OSError):
        _make_folder(folder)
        try:
            with open(draft, "xb", opener=_create) as file:
                file.write(_checksum(key, code) + code)
            draft.replace(folder / (key + _SUFFIX))
        finally:
            draft.unlink(missing_ok=True)
        # Listing a full cache takes as long as a compile, so one write in sixteen does it.
        if key.startswith("0"):
            prune(folder)


def entries(folder: Path) -> list[tuple[Path, os.stat_result]]:
    """The files of the cache, newest first. Nothing else in the folder is ever touched."""
    found = []
    for path in folder.glob("[0-9a-f]" * 64 + "*" + _SUFFIX):
        with suppress(OSError):
            found.append((path, path.lstat()))
    return sorted(found, key=lambda entry: -entry[1].st_mtime)


def prune(folder: Path) -> None:
    """Removes the oldest entries until the rest fit in `MAX_BYTES`. Pinned ones stay, and do not count."""
    total, kept = 0, {key + _SUFFIX for key in pinned(folder)}
    for path, status in entries(folder):
        if path.name not in kept:
            total += status.st_size
            if total > MAX_BYTES:
                with suppress(OSError):  # another process has removed it, or on Windows is reading it
                    path.unlink()
