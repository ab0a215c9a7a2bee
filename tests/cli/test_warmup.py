import importlib.util
import os
import re
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import jitresample as jr
from jitresample.cli import common_calls, main, warmup
from jitresample.model.isa import HOST_ARCH, ISAS, parse_isa
from jitresample.runtime import cache, cpu, disk, linker, warming
from jitresample.runtime.launch import Job
from tests import children
from tests.systems import IS_ROOT, let_others_write

NOBODY = 65534
SCRIPT = """
import multiprocessing, sys
import numpy as np, jitresample as jr

def resize():
    jr.resize(np.zeros((30, 40), "u1"), (50, 60), "nearest")

def warp():
    jr.warp(np.zeros((30, 40), "u1"), [[1, 0.1, 0], [0, 1, 0]], (50, 60))

if __name__ == "__main__":
    methods = multiprocessing.get_all_start_methods()
    for method, work in ("fork" if "fork" in methods else "spawn", resize), ("spawn", warp):
        worker = multiprocessing.get_context(method).Process(target=work)
        worker.start()
        worker.join()
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("JITRESAMPLE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTHONPATH", str(children.CHECKOUT))
    return tmp_path / "cache"


def _other_sizes_compile_nothing(user=None):
    # The other user may be unable to import.
    resize, warp, sizes = jr.resize, jr.warp, np.random.default_rng(0).integers(40, 200, (12, 2)).tolist()
    if user:
        os.chdir(disk.directory())  # pytest's folders above it are private
        os.environ["JITRESAMPLE_CACHE_DIR"] = "."
        os.seteuid(user)
    for rows, columns in sizes:
        image = np.full((rows, columns), 7, np.uint8)
        assert (resize(image, (columns, rows), "nearest") == 7).all()
        assert warp(image, [[1, 0, 1], [0.1, 1, 0]], (columns, rows))[0, 0] == 7
    assert not (compiled := [key for key, each in cache._loaded.items() if each.origin != "disk"]), compiled


@pytest.mark.slow
def test_a_script_and_its_workers_leave_whole_families_for_each_isa_and_user(folder, monkeypatch, capfd):
    (script := folder.with_name("app.py")).write_text(SCRIPT)
    best = jr.available_isas()[-1]
    monkeypatch.setenv("JITRESAMPLE_ISA", "generic")
    assert main(["warmup", "--isa", best, str(script)]) == 0
    summary = rf"{len(disk.entries(folder))} kernels for generic.* MiB, in {re.escape(str(folder))}"
    assert re.fullmatch(summary, capfd.readouterr().err.strip())
    user = NOBODY if IS_ROOT and linker.SERVES_HOST else None
    for isa in "generic", best:
        children.run(children.python_calling(_other_sizes_compile_nothing, user), env={"JITRESAMPLE_ISA": isa})


def _on_a_cpu_without_features(isa):
    cpu.host_features = frozenset
    os.environ.update(warming.environment([parse_isa("isa", isa)]))
    jr.EltwiseDesc(jr.MemoryDesc((1, 1, 40)), "abs").create()
    assert {each.name for _, each in cache._loaded} == {"generic"}
    assert len(disk.entries(disk.directory())) == 3  # with the launcher


def test_another_isa_is_stored_and_never_loaded(folder):
    best = [isa.name for isa in ISAS if isa.arch == HOST_ARCH][-1]
    children.run(children.python_calling(_on_a_cpu_without_features, best), env={"JITRESAMPLE_ISA": None})


def _fixed_sizes_for_another_isa():
    best = jr.available_isas()[-1]
    os.environ.update(warming.environment([cpu.choose_isa(best)]))
    src, dst = (jr.MemoryDesc((512, 8, side, side)) for side in (7, 12))
    jr.ResamplingDesc(src, dst).create("generic")
    del os.environ[warming._VARIABLE]
    (task,) = jr.ResamplingDesc(src, dst).create(best)._job.plan.tasks
    assert task.spec.known
    assert cache.kernel(task.spec, cpu.choose_isa(best)).origin == "disk"


def test_a_kernel_for_one_shape_is_stored_for_each_isa(folder):
    children.run(children.python_calling(_fixed_sizes_for_another_isa))


def test_a_script_keeps_its_arguments_output_and_status(folder, capfd):
    (script := folder.with_name("app.py")).write_text("import sys; print(__name__, *sys.argv[1:]); sys.exit(7)")
    assert main(["warmup", str(script), "--isa", "-h"]) == 7
    assert capfd.readouterr().out.splitlines() == ["__main__ --isa -h"]


@pytest.mark.parametrize("cause", ["it is off", "other users can write", "under a file"])
def test_a_cache_that_cannot_be_filled_fails_first(folder, monkeypatch, capfd, cause):
    folder.mkdir()
    let_others_write(folder)
    setting = {"it is off": "off", "under a file": f"{__file__}/cache"}.get(cause, str(folder))
    monkeypatch.setenv("JITRESAMPLE_CACHE_DIR", setting)
    assert main(["warmup"]) == 1
    assert (Path(__file__).name if cause == "under a file" else cause) in capfd.readouterr().err


def test_a_kernel_that_was_not_written_fails(folder, capfd):
    (script := folder.with_name("app.py")).write_text("from jitresample.runtime import disk; disk.pin('0' * 64)")
    assert main(["warmup", str(script)]) == 1
    assert "1 of 1 kernels could not be written" in capfd.readouterr().err


@pytest.mark.parametrize("name", ["avx3", next(isa.name for isa in ISAS if isa.arch != HOST_ARCH)])
def test_an_isa_must_suit_this_python(folder, capfd, name):
    assert main(["warmup", "--isa", name]) == 2
    assert "--isa must be" in capfd.readouterr().err
    assert not folder.exists()


def test_pruning_spares_what_is_pinned_until_an_upgrade(folder, monkeypatch):
    pinned, other = "a" * 64, "b" * 64
    disk.pin(pinned)
    for key in pinned, other:
        disk.write(key, b"code")
    monkeypatch.setattr(disk, "MAX_BYTES", 10)
    disk.prune(folder)
    assert [path.stem for path, _ in disk.entries(folder)] == [pinned]
    monkeypatch.setattr(disk, "_GENERATOR_DIGEST", "c" * 64)
    disk.prune(folder)
    assert not disk.entries(folder)


def _plain_with_few_kinds():
    sys.modules.update(dict.fromkeys(["torch", "cv2", "PIL"]))
    # The workers take the kinds by their index.
    first, *others = common_calls.KINDS
    warmup.KINDS = [first, *(kind._replace(needs=kind.needs or "torch") for kind in others)]
    assert main(["warmup"]) == 0


@pytest.mark.slow
def test_a_plain_warmup_skips_what_is_not_installed(folder):
    *skipped, summary = children.run(children.python_calling(_plain_with_few_kinds)).splitlines()
    assert skipped == [f"Skipping the front for {name}, which is not installed" for name in ("PIL", "torch")]
    assert summary.startswith(f"{len(disk.entries(folder))} kernels")
    assert len(disk.entries(folder)) > 4


@pytest.mark.slow
@pytest.mark.rivals
@children.in_child
def test_every_common_call_is_valid():
    # What is checked is the arguments, so no kernel is needed.
    with mock.patch.object(Job, "__init__", side_effect=InterruptedError):
        for kind in common_calls.KINDS:
            if not kind.needs or importlib.util.find_spec(kind.needs):
                with pytest.raises(InterruptedError):
                    kind.call()
