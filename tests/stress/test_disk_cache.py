"""Whatever befalls the disk cache, a kernel is a hit or a miss: never a failure, never foreign code."""

import os
import pwd
import resource
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import jitresample as jr
from jitresample.runtime import cache, compiler, cpu, disk
from tests.children import CHECKOUT, in_child, python_calling, run

from .workload import expected, meanwhile, resize_desc, result_of

DATA = jr.MemoryDesc((1, 1, 40))
NOBODY = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    jr.EltwiseDesc(DATA, "abs").create()  # the launcher is loaded once in a process
    monkeypatch.setenv("JITRESAMPLE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def as_new_process():
    """Where `abs` comes from when this process has no kernel yet, and what it makes of -3."""
    with mock.patch.object(cache, "_loaded", {}):
        x = np.full(DATA.shape, -3, np.float32)
        result = jr.EltwiseDesc(DATA, "abs").create().execute(x, x)
        (value,) = set(result.ravel().tolist())
        return cache.kernel(spec_of("abs"), cpu.choose_isa(None)).origin, value


MISS, HIT, FOREIGN = ("compiled", 3), ("disk", 3), ("disk", 9)


def spec_of(algorithm):
    return jr.EltwiseDesc(DATA, algorithm)._plan(cpu.choose_isa(None)).tasks[0].spec


def entry_of(algorithm):
    return disk.directory() / f"{disk.key_of(spec_of(algorithm), cpu.choose_isa(None))}.kernel"


def plant_foreign_code():
    """Makes the entry of `abs` a well-formed one that squares."""
    disk.write(entry_of("abs").stem, compiler.compile_object(spec_of("square"), cpu.choose_isa(None)))
    assert as_new_process() == FOREIGN
    return entry_of("abs")


def test_a_miss_is_followed_by_a_hit_in_a_private_folder(folder):
    assert [as_new_process(), as_new_process()] == [MISS, HIT]
    assert {path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())} == {0}


@pytest.mark.usefixtures("folder")
def test_a_truncated_or_corrupted_entry_is_replaced():
    as_new_process()
    whole = entry_of("abs").read_bytes()
    places = [0, 31, 32, 40, len(whole) // 2, len(whole) - 1]
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]
    for content in (*[whole[:at] for at in places], *flipped, whole + b"\0", bytes(len(whole))):
        entry_of("abs").write_bytes(content)
        assert [as_new_process(), as_new_process()] == [MISS, HIT]


@pytest.mark.usefixtures("folder")
def test_the_entry_of_another_kernel_is_refused():
    with mock.patch.object(cache, "_loaded", {}):
        jr.EltwiseDesc(DATA, "square").create()
    entry_of("square").rename(entry_of("abs"))
    assert as_new_process() == MISS


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("changed", ["llvmlite.__version__", "llvmlite.binding.llvm_version_info"])
def test_the_entry_of_another_compiler_is_stale(changed):
    plant_foreign_code()
    with mock.patch(changed, "1"):
        assert as_new_process() == MISS


def test_the_entry_of_another_generator_is_stale_even_if_it_changed_during_a_run(folder, tmp_path):
    shutil.copytree(CHECKOUT / "jitresample", tmp_path / "jitresample")
    upgrade = "open('jitresample/kernels/output.py', 'a').write('# upgraded')"
    resize = "jitresample.resize(b'ab', [3])"
    logs = [
        run(
            [sys.executable, "-c", f"import jitresample; {code}"],
            cwd=tmp_path,
            env={"JITRESAMPLE_VERBOSE": 1},
        )
        for code in (f"{upgrade}; {resize}", resize, resize)
    ]
    assert [log.split()[3] for log in logs] == ["cache=miss", "cache=miss", "cache=disk-hit"]


TAMPERINGS = {
    "file writable by all": lambda entry: entry.chmod(0o606),
    "file writable by the group": lambda entry: entry.chmod(0o660),
    "folder writable by all": lambda entry: entry.parent.chmod(0o1777),
    "folder writable by the group": lambda entry: entry.parent.chmod(0o770),
    "symbolic link": lambda entry: entry.symlink_to(entry.rename(entry.with_name("target"))),
    "fifo": lambda entry: (entry.unlink(), os.mkfifo(entry, 0o600)),
    "folder": lambda entry: (entry.unlink(), entry.mkdir(0o700)),
    "file for the folder": lambda entry: (shutil.rmtree(entry.parent), entry.parent.touch()),
}


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("tampering", TAMPERINGS)
def test_only_a_private_plain_file_is_loaded(tampering):
    TAMPERINGS[tampering](plant_foreign_code())
    assert as_new_process() == MISS


@needs_root
@pytest.mark.parametrize("what", ["file", "folder"])
def test_what_another_user_owns_is_not_loaded(folder, what):
    entry = plant_foreign_code()
    os.chown(entry if what == "file" else folder, NOBODY, NOBODY)
    assert as_new_process() == MISS


def _with_read_only_folder():
    os.chdir(disk.directory())
    os.environ["JITRESAMPLE_CACHE_DIR"] = "."
    as_new_process()
    entry_of("abs").unlink()
    Path().chmod(0o500)
    if os.geteuid() == 0:  # root ignores permissions
        os.chown(".", NOBODY, NOBODY)
        os.seteuid(NOBODY)
    assert [as_new_process(), as_new_process()] == [MISS, MISS]


def _with_full_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    assert [as_new_process(), as_new_process()] == [MISS, MISS]
    assert not os.listdir(disk.directory())


@pytest.mark.parametrize("scenario", [_with_read_only_folder, _with_full_disk])
def test_a_folder_that_takes_no_entry_only_misses(folder, scenario):
    folder.mkdir(0o700)
    assert run(python_calling(scenario)) == ""


@pytest.mark.parametrize("setting", ["", "~/kernels", "off"])
def test_without_a_home_nothing_is_written(folder, tmp_path, monkeypatch, setting):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JITRESAMPLE_CACHE_DIR", setting)
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", mock.Mock(side_effect=KeyError))
    assert [as_new_process(), as_new_process()] == [MISS, MISS]
    assert not os.listdir(tmp_path)


def _race():
    print("ready", flush=True)
    sys.stdin.read()
    for round_number in range(6):
        assert as_new_process() in (MISS, HIT)
        if round_number % 2:
            entry_of("abs").unlink(missing_ok=True)


@pytest.mark.slow
def test_eight_processes_race_for_one_entry(folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    racers = [subprocess.Popen(python_calling(_race), cwd=CHECKOUT, **pipes) for _ in range(8)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        racer.stdin.close()
        racer.stdout.close()
    assert [racer.wait(120) for racer in racers] == [0] * 8
    assert [as_new_process(), as_new_process()][1] == HIT
    launcher_and_abs = 2
    assert len(os.listdir(folder)) == launcher_and_abs


def test_the_size_is_bounded_and_other_files_stay(folder, monkeypatch):
    code, rng = compiler.ObjectCode(bytes(1000), ()), np.random.default_rng(0)
    monkeypatch.setattr(disk, "MAX_BYTES", 100_000)
    folder.mkdir(0o700)
    (folder / "notes.kernel").write_text("mine")
    for _ in range(600):
        disk.write(rng.bytes(32).hex(), code)
    assert 50_000 < sum(status.st_size for _, status in disk.entries(folder)) < 2 * disk.MAX_BYTES
    assert (folder / "notes.kernel").read_text() == "mine"


@pytest.mark.usefixtures("folder")
@in_child
def test_a_kernel_outlives_its_entry():
    primitive, wanted = resize_desc().create(threads=2), expected()
    disk.MAX_BYTES = 0
    with meanwhile(lambda _: disk.prune(disk.directory())):
        assert all(result_of(primitive) == wanted for _ in range(5))
    assert not disk.entries(disk.directory())
