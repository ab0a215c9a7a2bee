"""One adapter per rival.

An adapter has `forms(case, settings)`, which yields each good way in which its library can run the case,
and nothing if there is none. The fastest form counts. It imports the library only after it has accepted
the case, so a missing library raises `ImportError` from there.
"""

import importlib
import importlib.metadata

# Each adapter's module, and the distribution that installs its library. A C library has none, and a `version()`.
RIVALS = {
    "onednn": None,
    "pytorch": "torch",
    "onnxruntime": "onnxruntime",
    "opencv": "opencv-python-headless",
    "pillow": "pillow",
    "cykooz": "cykooz.resizer",
    "pic_scale": "pic-scale",
    "halide": "halide",
    "zimg": None,
    "libyuv": None,
    "openvino": "openvino",
}
MISSING = "not installed"
INSTALL = """\
pip install -e ".[rivals,specialists]"
pip install --no-deps openvino    # its other requirement is telemetry
micromamba create -p ./.onednn -c conda-forge onednn zimg
sudo apt-get install libyuv0"""


def adapter(name):
    return importlib.import_module(f"{__name__}.{name}")


def version(name):
    try:
        return importlib.metadata.version(RIVALS[name]) if RIVALS[name] else adapter(name).version()
    except ImportError:
        return MISSING
