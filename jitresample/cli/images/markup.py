"""Edits XML as bytes, so that all else stays as its program wrote it."""

import re

_ATTRIBUTE = re.compile(rb"""([\w:.-]+)\s*=\s*(["'])(.*?)\2""", re.DOTALL)


def elements(names: bytes) -> re.Pattern[bytes]:
    """Matches a whole element, of a name that does not nest. `names` is a pattern too."""
    return re.compile(rb"<(%b)(?:\s[^>]*)?(?:/>|(?<!/)>.*?</\1>)" % names, re.DOTALL)


def without(names: bytes, xml: bytes) -> bytes:
    """Drops the elements and attributes of these names."""
    attribute = re.compile(rb"""\s(?:%b)\s*=\s*(?:"[^"]*"|'[^']*')""" % names)
    return re.sub(rb"<[^>]*>", lambda element: attribute.sub(b"", element[0]), elements(names).sub(b"", xml))


def attributes(element: bytes) -> dict[bytes, bytes]:
    return {name: value for name, _, value in _ATTRIBUTE.findall(element.partition(b">")[0])}


def with_values(element: bytes, values: dict[bytes, bytes]) -> bytes:
    """Changes those of the attributes that the element has."""
    start, bracket, rest = element.partition(b">")
    start = _ATTRIBUTE.sub(lambda old: b'%b="%b"' % (old[1], values[old[1]]) if old[1] in values else old[0], start)
    return start + bracket + rest
