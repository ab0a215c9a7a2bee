"""Compares the generated LLVM IR of the working tree with that of a commit, on seeded problems for every ISA.

A move or a rename must change nothing. The exit status is 1 if any problem differs.
"""

import argparse
import difflib
import hashlib
import json
import random
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.children import CHECKOUT, run
from tests.revisions import export

ISAS = ["avx2", "avx512", "neon", "sse41", "avx", "generic"]
FLOATS = ["f32", "f32", "f32", "f16", "bf16", "f64"]
NUMBERS = [*FLOATS, "u8", "u8", "u8", "u8", "u8", "s8", "s16", "u16", "s32"]
LAYOUTS = ["ncsp", "ncsp", "nspc", "nspc", "nspc", "blocked8", "blocked16"]
CHANNELS = [1, 1, 2, 3, 3, 3, 4, 4, 5, 8, 16, 21, 64]
RATIOS = [1, 2, 2, 0.5, 0.5, 0.25, 3, 1 / 3, 1.5, 0.7, 0.9, 1.1, 6, 0.15, 0.03]
ACTIVATIONS = ["relu", "elu", "tanh", "logistic", "exp", "log", "sqrt", "square", "abs", "round", "gelu_erf", "mish"]
BORDERS = ["constant", "constant", "replicate", "reflect", "reflect_101", "wrap"]
_DIFF_LINES = 12

# A problem is an expression in public names, so that any revision can evaluate it.
_RENDER = """
import json, pathlib, sys
import jitresample as jr

assert pathlib.Path(jr.__file__).parents[1].samefile("."), jr.__file__
for problem, path in json.loads(pathlib.Path(sys.argv[1]).read_text()):
    partial = pathlib.Path(path + ".partial")
    partial.write_text(eval(problem))
    partial.replace(path)
"""


def _call(name, *arguments, **options):
    return f"jr.{name}({', '.join([*map(str, arguments), *(f'{key}={value}' for key, value in options.items())])})"


def _quoted(rng, choices):
    return repr(rng.choice(choices))


def _memory(rng, dims, dtype, layout):
    """Mostly dense; else a crop, every second element, or a mirror image."""
    dense = (dims, repr(dtype), repr(layout))
    if layout.startswith("blocked") or rng.random() < 0.8:
        return _call("MemoryDesc", *dense)
    shape = dims if layout == "ncsp" else (dims[0], *dims[2:], dims[1])
    strides, covered = [], 1
    for size in reversed(shape):
        step = rng.choice([1, 1, 1, 2, -1])
        strides.insert(0, step * covered)
        covered *= abs(step) * size + rng.choice([0, 0, 1])
    return _call("MemoryDesc", *dense, strides)


def _tensors(rng, dtypes, rank):
    """A source, a destination, and the dims of each. Some are too large for a CPU's caches."""
    outer, elements = (rng.choice([1, 2]), rng.choice(CHANNELS)), rng.choice([300, 30_000, 300_000, 30_000_000])
    side, ratio = min((elements / outer[1]) ** (1 / rank), 3000), rng.choice(RATIOS)
    sizes = [max(1, round(side * rng.uniform(0.5, 1) / 4) * 4 - rng.choice([0, 0, 1])) for _ in range(rank)]
    resized = [max(1, round(size * (ratio if rng.random() < 0.6 else rng.choice(RATIOS)))) for size in sizes]
    dims, kind = [(*outer, *sizes), (*outer, *resized)], (rng.choice(dtypes), rng.choice(LAYOUTS))
    other = kind if rng.random() < 0.6 else (rng.choice(dtypes), rng.choice(LAYOUTS))
    return _memory(rng, dims[0], *kind), _memory(rng, dims[1], *other), *dims


def _post_ops(rng, dims):
    def operand():
        broadcast = tuple(rng.choice([1, size, size]) for size in dims)
        return _memory(rng, broadcast, rng.choice(NUMBERS), rng.choice(LAYOUTS))

    makers = [
        lambda: _call("Sum", 0.5),
        lambda: _call("Eltwise", _quoted(rng, ACTIVATIONS)),
        lambda: _call("Binary", _quoted(rng, ["add", "mul", "max", "lt", "prelu"]), operand()),
        lambda: _call("Select", operand(), operand()),
    ]
    return f"[{', '.join(rng.choice(makers)() for _ in range(rng.choice([0, 0, 0, 1, 2])))}]"


def _resize(rng, is_gradient):
    src, dst, src_dims, dst_dims = _tensors(rng, FLOATS if is_gradient else NUMBERS, rng.choice([1, 2, 2, 2, 3]))
    algorithm = rng.choice(["nearest", "linear", "linear", "cubic", "lanczos", "area"])
    choices = [{}, {"roi": [(size / 8, size) for size in src_dims[2:]]}]
    if algorithm != "area":
        choices += [{}, {"antialias": True}, {"antialias": True}]
        choices += [{"coordinates": _quoted(rng, ["align_corners", "asymmetric"])}]
    options = rng.choice(choices) | ({} if is_gradient else {"post_ops": _post_ops(rng, dst_dims)})
    return _call("ResamplingDesc", src, dst, repr(algorithm), **options) + ".backward()" * is_gradient


def _eltwise(rng, is_gradient):
    data = _tensors(rng, FLOATS if is_gradient else NUMBERS, 2)[0]
    return _call("EltwiseDesc", data, _quoted(rng, ACTIVATIONS)) + ".backward()" * is_gradient


def _sampling(rng, is_gradient):
    src, dst, _, dims = _tensors(rng, FLOATS if is_gradient else NUMBERS, rng.choice([2, 2, 2, 3]))
    name = rng.choice(["GridSampleDesc", "RemapDesc", *([] if is_gradient else ["WarpDesc"])])
    if name == "GridSampleDesc":
        options = {"padding": _quoted(rng, ["zeros", "border", "reflection"]), "align_corners": rng.random() < 0.5}
    else:
        options = {"border": _quoted(rng, BORDERS), "fill": rng.choice([0, 2, 0.5])}
    options |= {} if is_gradient else {"post_ops": _post_ops(rng, dims)}
    algorithm = _quoted(rng, ["nearest", "linear", "linear", "cubic"])
    return _call(name, src, dst, algorithm, **options) + ".backward()" * is_gradient


# As many as have no factor in common with the ISAs, so that each kind meets each ISA.
_KINDS = [(_resize, False), (_sampling, False), (_resize, False), (_resize, True), (_resize, False), (_eltwise, False)]
_KINDS += [(_resize, False), (_sampling, True), (_resize, False), (_sampling, False), (_resize, False)]
_KINDS += [(_eltwise, True), (_resize, False)]


def problem(seed):
    draw, is_gradient = _KINDS[seed % len(_KINDS)]
    return f"{draw(random.Random(seed), is_gradient)}.llvm_ir({ISAS[seed % len(ISAS)]!r})"


def render(tree, problems, folder):
    """The IR of each problem from the package in `tree`. `folder` keeps the results."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{hashlib.sha256(each.encode()).hexdigest()[:16]}.ll" for each in problems]
    missing = [(each, str(path)) for each, path in zip(problems, paths, strict=True) if not path.exists()]
    if missing:
        with tempfile.TemporaryDirectory() as scratch:
            (listing := Path(scratch, "missing.json")).write_text(json.dumps(missing))
            env = {"PYTHONPATH": tree, "JITRESAMPLE_CACHE_DIR": "off"}
            run([sys.executable, "-c", _RENDER, str(listing)], cwd=tree, env=env, timeout=60 + 10 * len(missing))
    return [path.read_text() for path in paths]


def differences(old_tree, new_tree, problems):
    """A short diff for each problem whose IR differs. Results of `old_tree` are kept in it."""
    before = render(old_tree, problems, old_tree / f"llvmlite-{version('llvmlite')}")
    with tempfile.TemporaryDirectory() as folder:
        after = render(new_tree, problems, Path(folder))
    return {each: _short_diff(old, new) for each, old, new in zip(problems, before, after, strict=True) if old != new}


def _short_diff(old, new):
    old, new = old.splitlines(), new.splitlines()
    # One new instruction renumbers all that follow it, and a diff of the whole would take minutes.
    first = next((index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    lines = difflib.unified_diff(old[first : first + 50], new[first : first + 50], n=0, lineterm="")
    changed = [line[:160] for line in list(lines)[2:] if not line.startswith("@@")]
    removed, added = ([line for line in changed if line[0] == sign][: _DIFF_LINES // 2] for sign in "-+")
    return "\n".join([f"{len(old)} lines, then {len(new)}; from line {first + 1}:", *removed, *added])


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.replay", description=__doc__)
    parser.add_argument("revision", nargs="?", default="HEAD^", help="by default the parent commit")
    parser.add_argument("-n", "--count", type=int, default=4 * len(_KINDS) * len(ISAS), help="how many problems")
    arguments = parser.parse_args()
    found = differences(export(arguments.revision), CHECKOUT, [problem(seed) for seed in range(arguments.count)])
    for each, diff in found.items():
        print(each, diff, sep="\n", end="\n\n")
    print(f"{len(found)} of {arguments.count} problems differ from {arguments.revision}")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
