import zlib

import numpy as np
import pytest


@pytest.fixture
def rng(request):
    """A generator that is seeded by the test's name."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture
def torch():
    """Imported by the tests that use it, so that collecting them stays quick."""
    return pytest.importorskip("torch")


@pytest.fixture
def ours(torch):
    """`jitresample.interop.torch`."""
    return pytest.importorskip("jitresample.interop.torch")


@pytest.fixture
def cv2():
    return pytest.importorskip("cv2", minversion="5")
