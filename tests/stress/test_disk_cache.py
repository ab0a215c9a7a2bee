"""Whatever befalls the disk cache, a kernel is a hit or a miss: never a failure, never foreign code."""

import os
import shutil
import subprocess
import sys
import warnings
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import jitresample as jr
from jitresample.cli import info
from jitresample.runtime import cache, compiler, cpu, disk
from tests.children import CHECKOUT, PATIENCE, in_child, python_calling, run
from tests.systems import IS_ROOT, acting_as, let_others_write, needs_posix, needs_windows, set_rights

from .workload import expected, meanwhile, resize_desc, result_of

DATA = jr.MemoryDesc((1, 1, 40))
NOBODY = 65534
needs_root = pytest.mark.skipif(not IS_ROOT, reason="only root can give a file away")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    jr.EltwiseDesc(DATA, "abs").create()  # the launcher is loaded once in a process
    monkeypatch.setenv("JITRESAMPLE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(disk, "_refused", None)
    monkeypatch.setattr(disk, "_warned", True)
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
    return jr.EltwiseDesc(DATA, algorithm)._plan(cpu.choose_machine()._replace(may_fix_sizes=True)).tasks[0].spec


def entry_of(algorithm):
    return disk.directory() / f"{disk.key_of(spec_of(algorithm), cpu.choose_isa(None))}.kernel"


def plant_foreign_code():
    """Makes the entry of `abs` a well-formed one that squares."""
    disk.write(entry_of("abs").stem, compiler.compile_object(spec_of("square"), cpu.choose_isa(None)))
    assert as_new_process() == FOREIGN
    return entry_of("abs")


@needs_posix
@pytest.mark.parametrize(("user", "others_may"), [(NOBODY, 0), (0, 0o055)])
def test_a_miss_is_followed_by_a_hit_and_only_root_shares_its_entries(folder, monkeypatch, user, others_may):
    monkeypatch.setattr(disk, "_distrust", lambda *_: None)
    monkeypatch.setattr(disk, "_user", lambda: user)
    usual = os.umask(0)
    try:
        assert [as_new_process(), as_new_process()] == [MISS, HIT]
    finally:
        os.umask(usual)
    assert [path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())] == [others_may, others_may & 0o044]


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
def test_the_entry_of_another_compiler_is_stale():
    plant_foreign_code()
    with mock.patch("llvmlite.__version__", "1"):
        assert as_new_process() == MISS


def test_the_entry_of_another_generator_is_stale_even_if_it_changed_during_a_run(folder, tmp_path):
    shutil.copytree(CHECKOUT / "jitresample", tmp_path / "jitresample")
    upgrade = "open('jitresample/kernels/output.py', 'a').write('# upgraded')"

    def cache_outcome(step="pass"):
        code = f"from jitresample import resize; {step}; resize(b'ab', [3])"
        return run([sys.executable, "-c", code], cwd=tmp_path, env={"JITRESAMPLE_VERBOSE": 1}).split()[3]

    assert cache_outcome(upgrade) == "cache=miss"
    assert not folder.exists()
    assert [cache_outcome(), cache_outcome(upgrade), cache_outcome()] == ["cache=miss", "cache=disk-hit", "cache=miss"]


ON_POSIX = {
    "file writable by all": lambda entry: entry.chmod(0o606),
    "file writable by the group": lambda entry: entry.chmod(0o660),
    "folder writable by all": lambda entry: entry.parent.chmod(0o1777),
    "folder writable by the group": lambda entry: entry.parent.chmod(0o770),
    "symbolic link": lambda entry: entry.symlink_to(entry.rename(entry.with_name("target"))),
    "fifo": lambda entry: (entry.unlink(), os.mkfifo(entry, 0o600)),
}
ANYWHERE = {
    "file that others can write": let_others_write,
    "folder that others can write": lambda entry: let_others_write(entry.parent),
    "folder": lambda entry: (entry.unlink(), entry.mkdir(0o700)),
    "file for the folder": lambda entry: (shutil.rmtree(entry.parent), entry.parent.touch()),
}


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("tampering", [*ANYWHERE, *[pytest.param(each, marks=needs_posix) for each in ON_POSIX]])
def test_only_a_private_plain_file_is_loaded(tampering):
    (ANYWHERE | ON_POSIX)[tampering](plant_foreign_code())
    assert as_new_process() == MISS


@needs_windows
@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize(("rights", "outcome"), [("FR", FOREIGN), ("FW", MISS)])
def test_others_may_read_an_entry_on_windows_but_not_write_it(rights, outcome):
    from jitresample.runtime import windows

    set_rights(plant_foreign_code(), f"(A;;FA;;;{windows._user()})(A;;{rights};;;WD)")
    assert as_new_process() == outcome


@needs_windows
def test_what_another_user_owns_is_not_loaded_on_windows(folder, monkeypatch):
    plant_foreign_code()
    monkeypatch.setattr("jitresample.runtime.windows._TRUSTED", set())
    monkeypatch.setattr("jitresample.runtime.windows._user", lambda: "S-1-5-21-1-2-3-1001")
    assert as_new_process() == MISS
    assert "neither this user nor an administrator" in info._cache()


def test_an_entry_that_is_being_read_stops_no_write_and_no_pruning(folder, monkeypatch):
    """Windows neither replaces nor removes such a file."""
    older, newer = "a" * 64, "b" * 64
    for key in older, newer:
        disk.write(key, b"code")
    os.utime(folder / f"{older}.kernel", (0, 0))
    with open(folder / f"{newer}.kernel", "rb"):
        disk.write(newer, b"code")
        assert (disk.read(newer), len(os.listdir(folder))) == (b"code", 2)
        monkeypatch.setattr(disk, "MAX_BYTES", 0)
        disk.prune(folder)
    assert not (folder / f"{older}.kernel").exists()


@needs_root
@pytest.mark.parametrize("what", ["file", "folder"])
def test_what_another_user_owns_is_not_loaded(folder, what):
    entry = plant_foreign_code()
    os.chown(entry if what == "file" else folder, NOBODY, NOBODY)
    assert as_new_process() == MISS


@contextmanager
def as_nobody(folder, monkeypatch):
    """From within the cache's parent, since pytest's folders above it are private."""
    folder.parent.chmod(0o755)
    monkeypatch.chdir(folder.parent)
    monkeypatch.setenv("JITRESAMPLE_CACHE_DIR", folder.name)
    # The sources may be out of that user's reach.
    disk._generator_is_unchanged()
    with acting_as(NOBODY):
        yield


def warnings_of_two_loads(outcome):
    disk._warned = False
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert as_new_process() == outcome
        as_new_process()
    return [str(each.message) for each in caught]


@needs_root
def test_the_cache_of_root_serves_every_user(folder, monkeypatch):
    as_new_process()
    with as_nobody(folder, monkeypatch):
        assert warnings_of_two_loads(HIT) == []
        assert "1 kernels" in info._cache()
        assert "read-only" in info._cache()
    entry_of("abs").unlink()
    with as_nobody(folder, monkeypatch):
        assert warnings_of_two_loads(MISS) == []


@needs_root
@pytest.mark.parametrize("what", ["file", "folder"])
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda path: path.chmod(0o775), "other users can write to cache"),
        (lambda path: path.chmod(0o700), "this user cannot read cache"),
        (lambda path: os.chown(path, 1234, 1234), "belongs to user 1234"),
    ],
)
def test_any_other_cache_is_refused_with_its_reason(folder, monkeypatch, what, change, words):
    entry = plant_foreign_code()
    change(entry if what == "file" else folder)
    with as_nobody(folder, monkeypatch):
        (message,) = warnings_of_two_loads(MISS)
        assert words in message
        assert words in info._cache()


def test_a_refusal_warns_once_even_where_warnings_are_errors(folder, monkeypatch):
    folder.mkdir()
    let_others_write(folder)
    monkeypatch.setattr(disk, "_warned", False)
    with warnings.catch_warnings(action="error"):
        with pytest.raises(RuntimeWarning, match="other users can write"):
            as_new_process()
        assert as_new_process() == MISS
    assert not os.listdir(folder)


@pytest.mark.parametrize(
    ("system", "variables", "wanted"),
    [
        ("linux", {"XDG_CACHE_HOME": ""}, "/home/.cache/jitresample"),
        ("linux", {"XDG_CACHE_HOME": "/xdg"}, "/xdg/jitresample"),
        ("darwin", {"XDG_CACHE_HOME": ""}, "/home/Library/Caches/jitresample"),
        ("win32", {"LOCALAPPDATA": "/local"}, "/local/jitresample/Cache"),
    ],
)
def test_the_default_is_the_users_cache_folder(system, variables, wanted):
    drive = Path.cwd().drive
    environment = {"HOME": "/home", "USERPROFILE": "/home", "JITRESAMPLE_CACHE_DIR": "", **variables}
    environment = {name: path and drive + path for name, path in environment.items()}
    with mock.patch.dict(os.environ, environment), mock.patch.object(sys, "platform", system):
        assert disk.directory() == Path(drive + wanted)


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
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    assert [as_new_process(), as_new_process()] == [MISS, MISS]
    assert not os.listdir(disk.directory())


@needs_posix
@pytest.mark.parametrize("scenario", [_with_read_only_folder, _with_full_disk])
def test_a_folder_that_takes_no_entry_only_misses(folder, scenario):
    folder.mkdir(0o700)
    assert run(python_calling(scenario)) == ""


@pytest.mark.parametrize("setting", ["", "~/kernels", "off"])
def test_without_a_home_nothing_is_written(folder, tmp_path, monkeypatch, setting):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JITRESAMPLE_CACHE_DIR", setting)
    for name in ("HOME", "XDG_CACHE_HOME", "USERPROFILE", "HOMEPATH", "LOCALAPPDATA"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setitem(sys.modules, "pwd", mock.Mock(**{"getpwuid.side_effect": KeyError}))
    assert [as_new_process(), as_new_process()] == [MISS, MISS]
    assert not os.listdir(tmp_path)


def _race():
    print("ready", flush=True)
    sys.stdin.read()
    for round_number in range(6):
        assert as_new_process() in (MISS, HIT)
        if round_number % 2:
            with suppress(FileNotFoundError, PermissionError):  # on Windows, while another racer reads it
                entry_of("abs").unlink()


@pytest.mark.slow
def test_eight_processes_race_for_one_entry(folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    racers = [subprocess.Popen(python_calling(_race), cwd=CHECKOUT, **pipes) for _ in range(8)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        racer.stdin.close()
        racer.stdout.close()
    assert [racer.wait(120 * PATIENCE) for racer in racers] == [0] * 8
    assert [as_new_process(), as_new_process()][1] == HIT
    launcher_and_abs = 2
    assert len(os.listdir(folder)) == launcher_and_abs


def test_the_size_is_bounded_and_other_files_stay(folder, monkeypatch):
    code, rng = bytes(1000), np.random.default_rng(0)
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
