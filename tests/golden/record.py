"""Records the cases that have no digest yet. It never replaces one.

`python -m tests.golden.record REVISION [GROUP...]` runs that commit's package on each ISA of the host, and they must
agree. Without names it runs every group. The first digests are from 9ba8f2b.
"""

import json
import os
import random
import sys

from tests.revisions import export


def sizes_at_the_boundary(name, count):
    """Where one more output row changes the order of the passes: the sizes before and after."""
    import jitresample as jr
    from tests.golden.cases import FILTERS, WIDE

    def is_height_last(*sizes):
        src, dst = (jr.MemoryDesc((1, WIDE, *each), "u8", "nspc") for each in sizes)
        return "height last" in jr.ResamplingDesc(src, dst, **FILTERS[name]).explain("generic")

    rng, pairs = random.Random(name), []
    while len(pairs) < count:
        depth, new_depth = ([5], [3]) if name == "linear" and len(pairs) % 16 == 0 else ([], [])
        source, width = (*depth, rng.randint(30, 120), rng.randint(20, 70)), rng.randint(12, 90)
        sizes = [(*new_depth, height, width) for height in range(8, 300) if height != source[-2]]
        if is_height_last(source, sizes[0]) or not is_height_last(source, sizes[-1]):
            continue
        while len(sizes) > 2:
            middle = len(sizes) // 2
            sizes = sizes[: middle + 1] if is_height_last(source, sizes[middle]) else sizes[middle:]
        pairs += [" to ".join("x".join(map(str, each)) for each in (source, size)) for size in sizes]
    return pairs


def main(revision, *groups):
    tree = export(revision)
    sys.path.insert(0, str(tree))
    import jitresample as jr
    from tests.golden import cases

    assert jr.__file__.startswith(str(tree)), jr.__file__
    if not cases.BOUNDARY.exists():
        pairs = {name: sizes_at_the_boundary(name, 160 if name == "linear" else 60) for name in cases.ORDER_FILTERS}
        cases.BOUNDARY.write_text(json.dumps(pairs, indent=0) + "\n")
    recorded = json.loads(cases.DIGESTS.read_text()) if cases.DIGESTS.exists() else {}
    for name in groups or cases.GROUPS:
        found = {}
        for isa in jr.available_isas():
            os.environ["JITRESAMPLE_ISA"] = isa
            for label, digest in cases.digests(name).items():
                assert found.setdefault(label, digest) == digest, f"{name}: {label} differs on {isa}"
        recorded[name] = found | recorded.get(name, {})
    cases.DIGESTS.write_text(json.dumps(recorded, indent=0) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
