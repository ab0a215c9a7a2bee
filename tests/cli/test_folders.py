"""A tree of files goes to the same tree, on several threads, and no file harms another."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import nibabel
import numpy as np
import pytest
from PIL import Image

import jitresample as jr
from jitresample.cli import outputs, resize, workers
from tests.cli.files import files, load, noise, picture

PATIENCE = 60
needs_links = pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")


@pytest.fixture(autouse=True)
def _four_threads(monkeypatch):
    monkeypatch.setattr(resize, "get_num_threads", lambda: 4)


def plant(*names):
    for name in map(Path, names):
        name.parent.mkdir(parents=True, exist_ok=True)
        picture().save(name, Image.registered_extensions().get(name.suffix.lower(), "PNG"))


def under(folder):
    return [name.removeprefix(f"{folder}/") for name in files() if name.startswith(f"{folder}/")]


def test_a_tree_keeps_its_shape_and_leaves_other_files(run):
    images = ["A.JPG", "a/b/c.d.png", "a/b/e.TIFF", "a/f.webp", "caf\xe9 \u732b.png"]
    plant(*[f"in/{name}" for name in (*images, "._A.JPG", ".cache/g.png", "a/notes.txt", "empty/README")])
    np.save("in/poses.npy", np.eye(4))
    nibabel.save(nibabel.Nifti1Image(noise((4, 4, 4), "f4"), np.eye(4)), "in/a/scan.nii.gz")
    status, (line,) = run("in -o half_0.5x --scale 0.5")
    assert (status, under("half_0.5x")) == (0, sorted([*images, "a/scan.nii.gz"]))
    assert "3 of its files are not taken as images (.npy, .txt, no suffix)" in line
    assert load("half_0.5x/a/b/c.d.png").tobytes() == picture().resize((20, 15)).tobytes()


def test_a_format_replaces_the_whole_suffix(run):
    plant("in/a/b.c.PNG")
    Path("scans").mkdir()
    nibabel.save(nibabel.Nifti1Image(noise((4, 4, 4), "f4"), np.eye(4)), "scans/t1.v2.nii.gz")
    assert run("in -o out --scale 0.5 --format jpg") == run("scans -o out --scale 0.5 --format nii") == (0, [])
    assert under("out") == ["a/b.c.jpg", "t1.v2.nii"]


def test_a_folder_of_arrays(run):
    Path("in").mkdir()
    np.save("in/a.npy", np.ones((4, 4), np.float32))
    assert (run("in -o out --scale 2"), np.load("out/a.npy").shape) == ((0, []), (8, 8))


def test_each_file_gets_its_own_lines_in_order(run):
    names = [f"in/{number:02}.png" for number in range(24)]
    plant(*names)
    for name in names[1::3]:
        Path(name).write_bytes(Path(name).read_bytes()[:200])
    for name in names[2::3]:
        picture().save(name, icc_profile=bytes(200))
    status, lines = run("in -o out --scale 0.5 --format bmp")
    assert (status, len(under("out"))) == (1, 16)
    assert [line.split(": ")[1] for line in lines if "note" not in line] == list(map(str, map(Path, names[1::3])))
    assert [line.split(": ")[1] for line in lines if "be applied" in line] == list(map(str, map(Path, names[2::3])))


def test_an_output_inside_the_input_is_never_read(run):
    plant("in/a.png", "in/b/c.png")
    for _ in range(2):
        assert run("in -o in/b/small --scale 0.5 --overwrite") == (0, [])
    assert under("in") == ["a.png", "b/c.png", "b/small/a.png", "b/small/b/c.png"]


def test_a_folder_onto_itself_needs_overwrite(run):
    plant("in/a.png", "in/b/c.png")
    status, lines = run("in -o in --scale 0.5")
    assert (status, ["--overwrite" in line for line in lines]) == (1, [True, True])
    assert run("in -o in --scale 0.5 --overwrite") == (0, [])
    assert [load(name).size for name in files()] == [(20, 15)] * 2


def test_an_output_around_the_input_spares_the_other_inputs(run):
    plant("in/a.png", "in/in/a.png")
    status, (line,) = run("in -o . --scale 0.5 --overwrite")
    assert (status, "is another input" in line) == (1, True)
    assert (load("a.png").size, load("in/a.png").size) == ((20, 15), (40, 30))


def test_of_results_that_collide_the_first_good_one_stays(run):
    plant("one/a.bmp", "one/a.jpg", "two/a.png")
    Path("one/a.bmp").write_text("broken")
    status, lines = run("one two -o out --format png --scale 1 --overwrite")
    assert (status, len(lines)) == (1, 2)
    assert f"already the result of {Path('one/a.jpg')}" in lines[1]
    assert load("out/a.png").tobytes() == load("one/a.jpg").tobytes()


@needs_links
def test_links_are_followed_but_not_in_circles(run):
    plant("in/a/b.png", "elsewhere/c.png")
    links = {"in/a/up": "..", "in/top": "..", "in/far": "../elsewhere", "elsewhere/back": "../in", "in/x.png": "x.png"}
    for link, goal in links.items():
        Path(link).symlink_to(goal)
    status, lines = run("in -o out --scale 0.5")
    assert (status, under("out")) == (1, ["a/b.png", "far/c.png"])
    assert [line.split(": ")[1] for line in lines] == ["in/a/up", "in/far/back", "in/top", "in/x.png"]


@needs_links
def test_a_file_with_two_names_is_not_resized_twice_in_place(run):
    plant("in/a.png")
    Path("in/b.png").symlink_to("a.png")
    assert run("in -o in --scale 0.5 --overwrite")[0] == 1
    assert load("in/a.png").size == load("in/b.png").size == (20, 15)


def test_a_folder_that_cannot_be_listed_is_named(run, monkeypatch):
    def listdir(folder, real=os.listdir):
        if Path(folder).name == "locked":
            raise PermissionError(13, "Permission denied", str(folder))
        return real(folder)

    plant("in/a.png", "in/locked/b.png")
    monkeypatch.setattr(os, "listdir", listdir)
    assert run("in -o out --scale 0.5") == (1, [f"jitresample: {Path('in/locked')}: Permission denied"])
    assert under("out") == ["a.png"]


def test_a_folder_does_not_go_into_a_file(run):
    plant("in/a.png")
    assert (run("in -o out.png --scale 2")[0], files()) == (2, ["in/a.png"])


def test_files_are_written_at_the_same_time(run, monkeypatch):
    def save(*arguments, real=outputs.save):
        together.wait(PATIENCE)
        real(*arguments)

    together = threading.Barrier(4)
    plant(*[f"in/{name}.png" for name in "abcd"])
    monkeypatch.setattr(outputs, "save", save)
    assert run("in -o out --scale 0.5") == (0, [])


def test_memory_is_bounded_but_for_the_oldest_file():
    def work(share):
        workers.claim(int(share * workers.SHARED_BYTES))
        held.append(share)
        sums.append(sum(held[1:]))
        threading.Event().wait(0.002)
        held.remove(share)
        return share

    held, sums, shares = [], [], [0.4] * 24
    assert list(workers.in_order(work, shares, 8)) == shares
    assert max(sums) <= 1
    assert list(workers.in_order(work, [3, 0.1, 5], 8)) == [3, 0.1, 5]


def test_an_interrupt_stops_the_other_threads_and_leaves_no_draft(run, monkeypatch):
    def save(file, array):
        file.write(b"half")
        if array.shape == (2, 2):
            is_writing.wait(PATIENCE)
            raise KeyboardInterrupt
        is_writing.set()
        for _ in range(1000 * PATIENCE):
            workers.check_interrupt()
            threading.Event().wait(0.001)

    is_writing = threading.Event()
    Path("in").mkdir()
    for side in range(2, 9):
        np.save(f"in/{side}.npy", np.ones((side, side), np.float32))
    monkeypatch.setattr(np, "save", save)
    assert (run("in -o out --scale 1"), under("out")) == ((130, []), [])


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one process")
def test_ctrl_c_in_a_real_process(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plant(*[f"in/{number:03}.png" for number in range(1, 300)])
    Path("in/000\u732b.png").write_text("broken")
    environment = {**os.environ, "PYTHONPATH": str(Path(jr.__file__).parents[1]), "PYTHONIOENCODING": "cp1252"}
    command = [sys.executable, "-m", "jitresample", "resize", "in", "-o", "out", "--scale", "30"]
    with subprocess.Popen(
        command,
        env=environment | {"JITRESAMPLE_NUM_THREADS": "3"},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert rb"000\u732b.png: is not an image" in process.stderr.readline()
        while process.poll() is None and not Path("out/003.png").exists():
            threading.Event().wait(0.01)
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", 130)
    assert 0 < len(under("out")) < 299
    assert all(not name.startswith(".") and load(f"out/{name}").size == (1200, 900) for name in under("out"))
