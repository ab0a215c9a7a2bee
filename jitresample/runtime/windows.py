"""What `os` does not tell on Windows: who may change a file, and which CPUs this process may use."""

import ctypes
import struct
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

assert sys.platform == "win32"

_Address = ctypes.c_void_p
# Private handles, so that no other library's `argtypes` apply.
_kernel32, _advapi32 = (ctypes.WinDLL(name, use_last_error=True) for name in ("kernel32", "advapi32"))

# The names and numbers are those of winnt.h.
_THIS_PROCESS = _Address(-1)
_TOKEN_QUERY, _TOKEN_USER = 8, 1
_SE_FILE_OBJECT, _OWNER_AND_DACL = 1, 5
_ACL = struct.Struct("<4xH2x")  # how many entries follow
_ACE = struct.Struct("<BBHI")  # its kind, flags, size and rights; a SID follows
_ACCESS_ALLOWED, _INHERIT_ONLY = (0, 9), 8  # outright, and on a condition
# To write, append, delete a child, delete, change the list or the owner; and the generic rights that imply these.
_CHANGING_RIGHTS = 0x2 | 0x4 | 0x40 | 0x1_0000 | 0x4_0000 | 0x8_0000 | 0x1000_0000 | 0x4000_0000

_EVERYONE = "S-1-1-0"
# SYSTEM, Administrators and TrustedInstaller, which can change any program; and the name for a file's owner.
_TRUSTED = {"S-1-5-18", "S-1-5-32-544", "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464", "S-1-3-4"}
# A right of an app container only lets through what its user has anyway.
_APP_CONTAINERS = "S-1-15-"


def _call(function: Callable[..., int], *arguments: Any) -> None:
    if not function(*arguments):
        raise ctypes.WinError(ctypes.get_last_error())


def allowed_cpus() -> int | None:
    """Those of the affinity mask. None if it holds all that it can, since it describes just one group of 64."""
    ours, all_of_group = ctypes.c_size_t(), ctypes.c_size_t()
    _call(_kernel32.GetProcessAffinityMask, _THIS_PROCESS, ctypes.byref(ours), ctypes.byref(all_of_group))
    return None if ours.value in (0, all_of_group.value) else ours.value.bit_count()


def distrust(path: Path) -> str | None:
    """Why `path` may hold what neither this user nor an administrator wrote. Raises `OSError` if it cannot tell."""
    owner, acl, descriptor = _Address(), _Address(), _Address()
    wanted = ctypes.byref(owner), None, ctypes.byref(acl), None, ctypes.byref(descriptor)
    if error := _advapi32.GetNamedSecurityInfoW(str(path), _SE_FILE_OBJECT, _OWNER_AND_DACL, *wanted):
        raise ctypes.WinError(error)
    try:
        owner_name, writers = _name_of(owner.value), list(_writers(acl.value))
    finally:
        _kernel32.LocalFree(descriptor)
    trusted = _TRUSTED | {_user()}
    if owner_name not in trusted:
        return f"{path} belongs to {owner_name}, who is neither this user nor an administrator"
    others = [name for name in writers if name not in trusted and not name.startswith(_APP_CONTAINERS)]
    return f"other users can write to {path}, until icacls takes that right from {others[0]}" if others else None


def _writers(acl: int | None) -> Iterator[str]:
    if acl is None:  # as on a FAT volume
        yield _EVERYONE
        return
    (count,), entry = _ACL.unpack(ctypes.string_at(acl, _ACL.size)), acl + _ACL.size
    for _ in range(count):
        kind, flags, size, rights = _ACE.unpack(ctypes.string_at(entry, _ACE.size))
        if kind in _ACCESS_ALLOWED and not flags & _INHERIT_ONLY and rights & _CHANGING_RIGHTS:
            yield _name_of(entry + _ACE.size)
        entry += size


def _name_of(sid: int | None) -> str:
    text = ctypes.c_wchar_p()
    _call(_advapi32.ConvertSidToStringSidW, _Address(sid), ctypes.byref(text))
    name = text.value or ""
    _kernel32.LocalFree(text)
    return name


@cache
def _user() -> str:
    # The answer is the address of a SID, and then room for the longest.
    token, answer, size = _Address(), (_Address * 16)(), ctypes.c_uint32()
    _call(_advapi32.OpenProcessToken, _THIS_PROCESS, _TOKEN_QUERY, ctypes.byref(token))
    try:
        _call(_advapi32.GetTokenInformation, token, _TOKEN_USER, answer, ctypes.sizeof(answer), ctypes.byref(size))
    finally:
        _kernel32.CloseHandle(token)
    return _name_of(answer[0])
