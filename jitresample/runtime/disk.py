"""The disk cache of compiled kernels. It holds code, so it trusts only what no other user could have written.

An entry is one file: a SHA-256 of its key and the rest, a line of argument names, and the object code.
Any failure to read is a miss, and any failure to write is ignored.
"""

import hashlib
import os
import stat
from contextlib import suppress
from pathlib import Path

import llvmlite
import platformdirs

from ..model.isa import Isa
from ..specs.launch import Spec
from .compiler import ObjectCode, llvm_version, triple

MAX_BYTES = 64 * 2**20
_SUFFIX = ".kernel"
_DIGEST_BYTES = hashlib.sha256().digest_size
# A symbolic link is refused, and a FIFO does not block.
_READ_FLAGS = os.O_RDONLY | sum(getattr(os, name, 0) for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))


def directory() -> Path | None:
    """Where kernels are kept; None if nowhere."""
    setting = os.environ.get("JITRESAMPLE_CACHE_DIR", "").strip()
    if setting.lower() == "off":
        return None
    try:
        folder = Path(setting).expanduser() if setting else platformdirs.user_cache_path("jitresample", False)
    except (RuntimeError, OSError, KeyError):  # no home folder
        return None
    return folder if setting or folder.is_absolute() else None


def key_of(spec: Spec, isa: Isa) -> str:
    parts = (spec, isa, triple(isa), llvmlite.__version__, llvm_version(), _GENERATOR_DIGEST)
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _generator_digest() -> str:
    """A digest of every source file that can shape a kernel."""
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    try:
        sources = [package / "runtime" / "compiler.py"]
        sources += sorted(path for layer in ("kernels", "model", "specs") for path in (package / layer).rglob("*.py"))
        for path in sources:
            digest.update(path.read_bytes())
    except OSError:  # installed without sources: no other process can be known to have the same generator
        digest.update(os.urandom(16))
    return digest.hexdigest()


# Read now: after an upgrade, a process that runs the old generator must not write under the new one's keys.
_GENERATOR_DIGEST = _generator_digest()


def _is_private(status: os.stat_result) -> bool:
    if not hasattr(os, "geteuid"):
        return True
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _checksum(key: str, payload: bytes) -> bytes:
    return hashlib.sha256(key.encode() + payload).digest()


def read(key: str) -> ObjectCode | None:
    folder = directory()
    if folder is None:
        return None
    try:
        with open(folder / (key + _SUFFIX), "rb", opener=lambda path, _: os.open(path, _READ_FLAGS)) as file:
            status = os.fstat(file.fileno())
            if not (stat.S_ISREG(status.st_mode) and _is_private(status) and _is_private(folder.stat())):
                return None
            content = file.read(min(status.st_size, MAX_BYTES))
    except OSError:
        return None
    payload = content[_DIGEST_BYTES:]
    if content[:_DIGEST_BYTES] != _checksum(key, payload):
        return None
    names, _, image = payload.partition(b"\n")
    return ObjectCode(image, tuple(names.decode().split()))


def write(key: str, code: ObjectCode) -> None:
    folder = directory()
    if folder is None:
        return
    payload = " ".join(code.argument_names).encode() + b"\n" + code.image
    draft = folder / f"{key}.{os.urandom(8).hex()}{_SUFFIX}"
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not _is_private(folder.stat()):
            return
        try:
            with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(_checksum(key, payload) + payload)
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
    """Removes the oldest entries until the rest fit in `MAX_BYTES`."""
    total = 0
    for path, status in entries(folder):
        total += status.st_size
        if total > MAX_BYTES:
            path.unlink(missing_ok=True)
