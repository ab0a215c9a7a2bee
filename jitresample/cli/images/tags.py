"""Copies directories of tags, in a TIFF file or an EXIF block, with each value's type and bytes.

tifffile writes no EXIF or GPS directory, and Pillow changes types and turns text that is not ASCII into '?'.
"""

import os
import struct
from typing import Any, BinaryIO, NamedTuple
from warnings import warn

import numpy as np

BYTE, ASCII, SHORT, LONG, RATIONAL, UNDEFINED, DOUBLE = 1, 2, 3, 4, 5, 7, 12
_LONG8, _UTF8 = 16, 129
_DTYPES = {BYTE: "u1", ASCII: "u1", SHORT: "u2", LONG: "u4", RATIONAL: "2u4", 6: "i1", UNDEFINED: "u1", 8: "i2"}
_DTYPES |= {9: "i4", 10: "2i4", 11: "f4", DOUBLE: "f8", _LONG8: "u8", _UTF8: "u1"}
EXIF, GPS, INTEROP, MAKER_NOTE = 34665, 34853, 40965, 37500
_CHILDREN = {None: (EXIF, GPS), EXIF: (INTEROP,)}


class Tag(NamedTuple):
    type: int
    #: An array, in which a rational is a row of two; or the `Tags` of a directory.
    values: Any
    #: Where the values were read from.
    offset: int = 0

    @classmethod
    def of(cls, type: int, values: Any) -> "Tag":
        dtype = np.dtype(_DTYPES[type]).base
        return cls(type, np.frombuffer(values, dtype) if isinstance(values, bytes) else np.array(values, dtype))

    @classmethod
    def of_text(cls, text: bytes) -> "Tag":
        return cls.of(ASCII, text + b"\0")

    def text(self) -> bytes:
        return bytes(self.values.tobytes()).rstrip(b"\0")

    def numbers(self) -> list[float]:
        return list((self.values[:, 0] / self.values[:, 1] if self.values.ndim == 2 else self.values).tolist())


Tags = dict[int, Tag]


class Directories:
    """The tags of a file that starts with a TIFF header."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._size = file.seek(0, os.SEEK_END)
        self.order = "<" if self._at(0, 2) == b"II" else ">"
        big = self._unpack("H", 2) == 43
        self._count, self._word, self._word_size = ("Q", "Q", 8) if big else ("H", "I", 4)

    def read(self) -> Tags:
        """The first directory."""
        return self.read_at(self._unpack(self._word, self._word_size))

    def read_at(self, offset: int) -> Tags:
        return self._read(offset, None)

    def read_all(self) -> list[Tags]:
        """Of a file that we wrote, and whose chain therefore ends."""
        chain, offset = [], self._unpack(self._word, self._word_size)
        while offset:
            chain.append(self.read_at(offset))
            offset = self.after(offset)
        return chain

    def after(self, offset: int) -> int:
        """Where the next directory lies, or 0."""
        return self._unpack(self._word, self._entries(offset).stop)

    def replace(self, *chain: Tags) -> None:
        """Appends directories, and makes them the file's only ones."""
        link = self._word_size
        for tags in chain:
            offset = self._write(tags)
            end = self._file.tell()
            self._file.seek(link)
            self._file.write(struct.pack(self.order + self._word, offset))
            link = end - self._word_size

    def _entries(self, offset: int) -> range:
        start, step = offset + struct.calcsize(self._count), 4 + 2 * self._word_size
        return range(start, start + step * self._unpack(self._count, offset), step)

    def _at(self, offset: int, size: int) -> bytes:
        if offset + size > self._size:
            raise EOFError("its tags are cut short")
        self._file.seek(offset)
        return self._file.read(size)

    def _unpack(self, code: str, offset: int) -> int:
        return int(struct.unpack(self.order + code, self._at(offset, struct.calcsize(code)))[0])

    def _read(self, offset: int, parent: int | None) -> Tags:
        tags: Tags = {}
        step = 4 + 2 * self._word_size
        for entry in self._entries(offset):
            code, type, count, pointer = struct.unpack(f"{self.order}HH2{self._word}", self._at(entry, step))
            inline = entry + step - self._word_size
            try:
                if code in _CHILDREN.get(parent, ()):
                    child = self._unpack("I", inline) if type in (LONG, 13) else pointer
                    tags[code] = Tag(LONG, self._read(child, code) if child else {})
                elif type in _DTYPES and count and code not in (EXIF, GPS, INTEROP):
                    dtype = np.dtype(self.order + _DTYPES[type])
                    at = pointer if count * dtype.itemsize > self._word_size else inline
                    tags.setdefault(code, Tag(type, np.frombuffer(self._at(at, count * dtype.itemsize), dtype), at))
            except EOFError:
                warn(f"its tag {code} is damaged, and is dropped", stacklevel=1)
        return tags

    def _append(self, data: bytes) -> int:
        end = self._file.seek(0, os.SEEK_END)
        self._file.write(bytes(end % 2) + data)
        return end + end % 2

    def _write(self, tags: Tags) -> int:
        entries = [struct.pack(self.order + self._count, len(tags))]
        for code, (type, values, offset) in sorted(tags.items()):
            if isinstance(values, dict):
                type, values = _LONG8, np.array([self._write(values)], np.uint64)
            if type == _LONG8 and values.max() < 2**32:
                type = LONG
            data = values.astype(np.dtype(self.order + _DTYPES[type]).base).tobytes()
            if len(data) > self._word_size:
                in_place = 0 < offset <= self._size - len(data) and self._at(offset, len(data)) == data
                data = struct.pack(self.order + self._word, offset if in_place else self._append(data))
            entries.append(struct.pack(f"{self.order}HH{self._word}{self._word_size}s", code, type, len(values), data))
        return self._append(b"".join(entries) + bytes(self._word_size))
