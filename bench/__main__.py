"""Times the workloads in turn with each rival. A ratio is the fastest rival's time over ours.

Other commands, each as `python -m bench.NAME`:
  sweep       seeded problems of every type, layout and filter
  orders      Fortran-ordered sources against C order
  streams     nine kinds of call whose sizes never repeat, warm and cold
  loader      random crops, each with a new shape
  interop     the drop-in functions against their originals
  processors  Hugging Face's image processors, thumbnails, and a network under patch()
  jobs        boxes, faces, video frames and patches for a model
  outputs     argmax and threshold of resized logits
  scans       interop.scipy against SciPy and SimpleITK
  rasters     label maps, extremes and holes
  cluster     a volume larger than the workers' memory
  free_threads  two Python threads against one
  startup     from `python` to a first result
  costs       first call, memory, size and thread scaling
  report      all of these, into docs/performance.md
  against     the workloads and the first compile, in turn with another commit
  strategies  the cost model's choices against the other strategies
  rivals.halide  the assembly of Halide's fastest schedule for a row
"""

import sys

from . import rows
from .problems import workloads


def main():
    parser = rows.parser("python -m bench", __doc__, seconds=0.5)
    parser.add_argument("filters", nargs="*", metavar="FILTER", help="a group, or part of a row's name")
    arguments = parser.parse_intermixed_args()
    problems = workloads(arguments.filters)
    if not problems:
        parser.error(f"no row matches {' or '.join(arguments.filters)}")
    return rows.exit_status(rows.run_as_asked(problems, arguments))


if __name__ == "__main__":
    sys.exit(main())
