"""The address space of an emulated call: code, tables, arrays and scratch, each between unmapped pages."""

from typing import NamedTuple

from jitresample.specs.abi import pack_words
from tests.guards import POISON

PAGE = 4096
#: The drivers find their list of calls here. Each is a kernel and its five arguments; a zero ends the list.
CALLS = 0x1000_0000
_FIRST_FREE = 0x1_0000_0000  # an address that is cut to 32 bits must fault


class Segment(NamedTuple):
    address: int
    #: Whole pages.
    content: bytes
    writable: bool


class AddressSpace:
    def __init__(self):
        self.segments = []
        self._free = _FIRST_FREE

    def add(self, content, *, offset=None, writable=False):
        """Places `content` at `offset` in a page, by default at the page's end. Returns its address."""
        offset = -len(content) % PAGE if offset is None else offset
        self.segments.append(Segment(self._free, in_pages(content, offset), writable))
        self._free += len(self.segments[-1].content) + PAGE
        return self.segments[-1].address + offset

    def set_calls(self, calls):
        words = [word for call in calls for word in call]
        self.segments.insert(0, Segment(CALLS, in_pages(pack_words([*words, 0])), False))


def in_pages(content, offset=0):
    poison = bytes([POISON])
    return poison * offset + content + poison * (-(offset + len(content)) % PAGE)
