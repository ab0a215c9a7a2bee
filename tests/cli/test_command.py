import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import jitresample as jr
from jitresample.cli import demo, info, main
from jitresample.runtime.cpu import host_features
from tests.cli.files import ARTIST, ORIENTATION, files, load, picture


def test_info_as_a_module(tmp_path):
    environment = {**os.environ, "JITRESAMPLE_NUM_THREADS": "3", "JITRESAMPLE_ISA": "generic"}
    environment["JITRESAMPLE_CACHE_DIR"] = str(tmp_path)
    command = [sys.executable, "-m", "jitresample", "info"]
    output = subprocess.check_output(command, env=environment, text=True, cwd=Path(jr.__file__).parents[1])
    lines = {line[:12].strip(): line[13:] for line in output.splitlines()}
    assert lines["ISAs"].split() == jr.available_isas()
    assert (lines["ISA in use"], lines["Threads"]) == ("generic", "3")
    assert lines["Cache"].startswith(f"{tmp_path} (0 kernels")


@pytest.mark.skipif(not importlib.util.find_spec("cpufeature"), reason="cpufeature is not installed")
def test_cpufeature_agrees_with_numpy():
    assert info.read_cpufeature() == host_features() & info.CPUFEATURE_FLAGS.keys()
    assert "cpufeature" not in sys.modules


@pytest.mark.parametrize(
    ("module", "words"),
    [
        ("import os; os._exit(136)", "cannot read this CPU"),
        ("print('noise'); CPUFeature = {}", "cannot read this CPU"),
        (
            "CPUFeature = {'SSE3': True, 'AVX': True, 'OS_AVX': False}",
            "differs from NumPy, whose reading is used, on avx",
        ),
    ],
)
def test_info_survives_any_cpufeature(tmp_path, monkeypatch, capsys, module, words):
    (tmp_path / "cpufeature.py").write_text(module)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(info.cpu, "host_features", lambda: frozenset({"sse3", "avx"}))
    monkeypatch.setattr(info.cpu, "_available", lambda: (info.cpu.ISAS[0],))
    monkeypatch.delenv("JITRESAMPLE_ISA", raising=False)
    assert main(["info"]) == 0
    assert words in capsys.readouterr().out


def test_a_bad_setting_is_one_line(monkeypatch, capsys):
    monkeypatch.setenv("JITRESAMPLE_ISA", "z80")
    assert main(["demo"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "JITRESAMPLE_ISA" in line


def test_demo(capsys):
    assert main(["demo"]) == 0
    output = capsys.readouterr().out
    assert "GB/s" in output
    assert "passed" in output


def test_demo_notices_a_wrong_result(monkeypatch, capsys):
    monkeypatch.setattr(demo, "ResamplingDesc", lambda src, dst, _: jr.ResamplingDesc(src, dst, "nearest"))
    assert main(["demo"]) == 1
    assert "FAILED" in capsys.readouterr().out


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "CMYK"])
def test_gives_pillows_pixels(run, mode):
    picture(mode).save("in.tif")
    assert run("in.tif -o out.tif --size 17x21") == (0, [])
    assert load("out.tif").tobytes() == picture(mode).resize((17, 21)).tobytes()


@pytest.mark.parametrize(
    ("option", "size"),
    [("--size 20x", (20, 15)), ("--size X60", (80, 60)), ("--scale 0.25", (10, 8)), ("--scale 1e-9", (1, 1))],
)
def test_sizes(run, option, size):
    picture().save("in.png")
    assert run(f"in.png -o out.png {option}") == (0, [])
    assert load("out.png").size == size


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_orientation_is_applied_once(run, suffix):
    image, exif = Image.new("RGB", (40, 20)), Image.Exif()
    image.paste("white", (0, 0, 20, 20))
    exif.update({ORIENTATION: 6, ARTIST: "someone"})
    image.save(f"in.{suffix}", exif=exif)
    assert run(f"in.{suffix} -o out.jpg --scale 0.5") == (0, [])
    result = load("out.jpg")
    assert result.size == (10, 20)
    assert result.getpixel((5, 2))[0] > 240 > 15 > result.getpixel((5, 17))[0]
    assert ORIENTATION not in result.getexif()
    assert result.getexif()[ARTIST] == "someone"


@pytest.mark.parametrize("mode", ["P", "L", "RGB"])
def test_a_transparent_colour_becomes_alpha(run, mode):
    image = Image.fromarray(np.uint8([[255, 0]])).convert(mode)
    image.save("in.png", transparency=image.getpixel((1, 0)))
    assert run("in.png -o out.png --size 1x1 --filter linear") == (0, [])
    assert load("out.png").convert("RGBA").getpixel((0, 0)) == (255, 255, 255, 128)


def test_a_fax_becomes_grey(run):
    picture("1").save("in.tif", compression="group4")
    assert run("in.tif -o out.tif --scale 0.5") == (0, [])
    assert load("out.tif").tobytes() == picture("1").convert("L").resize((20, 15)).tobytes()


def test_nearest_keeps_a_palette(run):
    labels = picture().quantize(5)
    labels.save("in.png")
    assert run("in.png -o out.png --scale 2 --filter nearest") == (0, [])
    assert (load("out.png").mode, load("out.png").getpalette()) == ("P", labels.getpalette())
    assert np.array_equal(np.asarray(load("out.png"))[::2, ::2], labels)


@pytest.mark.parametrize(("suffix", "dtype"), [("png", "<u2"), ("tif", ">u2"), ("pgm", "<u2")])
def test_16_bits_are_kept(run, suffix, dtype):
    Image.fromarray(np.array([[0, 65535]], dtype)).save(f"in.{suffix}")
    assert run(f"in.{suffix} -o out.png --size 4x1 --filter linear") == (0, [])
    assert np.asarray(load("out.png")).tolist() == [[0, 16384, 49151, 65535]]


def test_conversions_that_lose_nothing_visible(run):
    Image.new("CMYK", (8, 8), (255, 0, 0, 0)).save("cyan.tif")
    Image.new("RGBA", (8, 8), "red").save("opaque.png")
    assert run("cyan.tif -o cyan.png --scale 2") == run("opaque.png -o red.jpg --scale 2") == (0, [])
    assert load("cyan.png").getpixel((3, 3)) == (0, 255, 255)
    assert load("red.jpg").mode == "RGB"


@pytest.mark.parametrize(("mode", "suffix"), [("YCbCr", "png"), ("LAB", "png"), ("L", "qoi")])
def test_a_mode_that_the_format_lacks_becomes_rgb(run, mode, suffix):
    if f".{suffix}" not in Image.registered_extensions() or suffix.upper() not in Image.SAVE:
        pytest.skip(f"this Pillow cannot write {suffix}")
    Image.new("RGB", (8, 8), (90, 90, 90)).convert(mode).save("in.tif")
    assert run(f"in.tif -o out.{suffix} --scale 2") == (0, [])
    assert load(f"out.{suffix}").getpixel((3, 3)) == pytest.approx((90, 90, 90), abs=1)


def test_an_array_keeps_its_byte_order(run):
    np.save("in.npy", np.array([0, 1000], ">u2"))
    assert run("in.npy -o out.npy --scale 2 --filter linear") == (0, [])
    assert (np.load("out.npy").dtype.str, np.load("out.npy").tolist()) == (">u2", [0, 250, 750, 1000])


@pytest.mark.parametrize(
    ("shape", "options", "size", "layout"),
    [
        ((8, 12), "--size 6x5", (5, 6), None),
        ((8, 12, 3), "--scale 0.5 --layout hwc", (4, 6), "hwc"),
        ((4, 8, 12), "--size 6x5x3", (3, 5, 6), None),
        ((12,), "--scale 2", (24,), None),
    ],
)
def test_arrays(run, shape, options, size, layout):
    array = np.random.default_rng(0).random(shape, np.float32)
    np.save("in.npy", array)
    assert run(f"in.npy -o out.npy {options}") == (0, [])
    assert np.array_equal(np.load("out.npy"), jr.resize(array, size, "cubic", layout=layout, antialias=True))


def test_bad_files_get_a_line_each_and_stop_nothing(run):
    picture().save("good.png")
    np.save("good.npy", np.ones((4, 4), np.float32))
    Path("cut.png").write_bytes(Path("good.png").read_bytes()[:900])
    Path("cut.npy").write_bytes(Path("good.npy").read_bytes()[:-5])
    Path("text.jpg").write_text("not a picture")
    Path("empty.npy").touch()
    Path("folder.png").mkdir()
    np.save("objects.npy", np.array([[{}]]))
    np.save("words.npy", np.array([["a"]]))
    np.save("axes.npy", np.ones((4, 4, 3)))
    np.save("scalar.npy", 1.0)
    np.save("labels.npy", np.ones((4, 4), np.int64))
    picture().save("holed.tif", compression="tiff_lzw")
    whole = Path("holed.tif").read_bytes()
    Path("holed.tif").write_bytes(whole[:100] + bytes(2000) + whole[2100:])
    picture().save("moving.gif", save_all=True, append_images=[Image.new("RGB", (40, 30))])
    bad = sorted({*files(), "missing.png", "folder.png"} - {"good.png", "good.npy"})
    status, lines = run(f"good.npy {' '.join(bad)} good.png -o out --scale 2")
    assert status == 1
    assert [line.split(": ")[1] for line in lines] == bad
    assert sorted(os.listdir("out")) == ["good.npy", "good.png"]


@pytest.mark.parametrize(
    ("mode", "rest", "words"),
    [
        ("RGBA", "out.jpg --scale 2", "transparency"),
        ("RGBA", "out.ppm --scale 2", "transparency"),
        ("I;16", "out.webp --scale 2", "16-bit"),
        ("F", "out.png --scale 2", "32-bit"),
        ("RGB", "out.xyz --scale 2", ".xyz"),
        ("RGB", "out.npy --scale 2", ".npy"),
        ("RGB", "out.ico --scale 2", "fixed sizes"),
        ("RGB", "out.xbm --scale 2", "XBM"),
        ("RGB", "out.png --size 90000x90000", "limit"),
        ("RGB", "out.png --scale 1e300", "limit"),
        ("RGB", "out.png --size 2x2x2", "axes"),
        ("RGB", "in.tif/out.png --scale 2", "cannot write"),
    ],
)
def test_a_refusal_leaves_nothing(run, mode, rest, words):
    picture(mode).save("in.tif")
    status, (line,) = run(f"in.tif -o {rest}")
    assert (status, files()) == (1, ["in.tif"])
    assert words in line


def test_an_interrupted_write_keeps_the_old_file(run, monkeypatch):
    def interrupted(file, array):
        file.write(b"half")
        raise KeyboardInterrupt

    np.save("in.npy", np.ones((3, 4), np.float32))
    monkeypatch.setattr(np, "save", interrupted)
    assert run("in.npy -o in.npy --scale 2 --overwrite") == (130, [])
    assert (files(), np.load("in.npy").shape) == (["in.npy"], (3, 4))


def test_overwrites_only_when_asked(run):
    picture().save("a.png")
    status, (line,) = run("a.png -o . --scale 2")
    assert (status, load("a.png").size) == (1, (40, 30))
    assert "--overwrite" in line
    assert run("a.png -o . --scale 2 --overwrite") == (0, [])
    assert load("a.png").size == (80, 60)


def test_results_replace_neither_each_other_nor_another_input(run):
    picture().save("a.png")
    picture(size=(8, 8)).save("a.jpg")
    for output in ("out", "."):
        status, lines = run(f"a.jpg a.png -o {output} --format png --scale 2 --overwrite")
        assert (status, len(lines)) == (1, 1)
    assert (load("out/a.png").size, load("a.png").size) == ((16, 16), (80, 60))


@pytest.mark.parametrize(
    "rest",
    ["", "--size 0x3", "--size x", "--size 5", "--scale nan", "--size 2x2 --scale 2", "b.png --scale 2"],
)
def test_usage_errors(run, rest):
    status, lines = run(f"-o out.png a.png {rest}")
    assert (status, files()) == (2, [])
    assert lines[-1].startswith("jitresample")


def test_progress_bar_on_a_terminal(run, monkeypatch):
    pytest.importorskip("tqdm")
    for name in "ab":
        picture().save(f"{name}.png")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "2/2" in run("a.png b.png -o out --scale 2")[1][-1]
