"""What `scans` times is right."""

import pytest

from . import scans

pytestmark = pytest.mark.rivals


@pytest.mark.parametrize("name", scans.ROWS)
def test_all_three_agree_and_a_wrong_result_does_not(name):
    pytest.importorskip("SimpleITK")
    scans.check(calls := scans.ROWS[name]((20, 24, 28)))
    with pytest.raises(AssertionError, match="differs"):
        scans.check(calls | {"ours": lambda: calls["scipy"]()[::-1]})
