"""One adapter per rival.

An adapter has `forms(case, settings)`, which yields each good way in which its library can run the case,
and nothing if there is none. The fastest form counts. It imports the library only after it has accepted
the case, so a missing library raises `ImportError` from there.
"""

import importlib
import importlib.metadata

from . import onednn_library

# Each adapter's module, and the distribution that installs its library.
RIVALS = {
    "onednn": None,
    "pytorch": "torch",
    "onnxruntime": "onnxruntime",
    "opencv": "opencv-python-headless",
    "pillow": "pillow",
    "cykooz": "cykooz.resizer",
    "pic_scale": "pic-scale",
}


def adapter(name):
    return importlib.import_module(f"{__name__}.{name}")


def version(name):
    try:
        return onednn_library.version() if name == "onednn" else importlib.metadata.version(RIVALS[name])
    except ImportError:
        return "not installed"
