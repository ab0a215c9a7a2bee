from dataclasses import FrozenInstanceError, replace

import pytest

from jitresample.model.frozen import frozen


@frozen
class Point:
    x: int
    y: int = 2


@frozen
class Other(Point):
    pass


def test_records_are_values_of_their_class():
    assert {Point(1), Point(1, 2), Point(y=2, x=1), replace(Point(0), x=1)} == {Point(1)}
    assert Point(1) not in (Point(1, 3), Other(1), (1, 2))
    assert repr(Other(y=3, x="a")) == "Other(x='a', y=3)"
    with pytest.raises(FrozenInstanceError):
        Point(1).x = 2


@pytest.mark.parametrize(("positional", "named"), [((), {}), ((1, 2, 3), {}), ((1,), {"x": 1}), ((1,), {"z": 1})])
def test_each_field_is_given_once(positional, named):
    with pytest.raises(TypeError, match="Point takes"):
        Point(*positional, **named)
