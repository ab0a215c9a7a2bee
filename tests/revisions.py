"""The package as another commit has it."""

import subprocess
import tempfile
from pathlib import Path

from tests.children import CHECKOUT

#: Ignored by git, and safe to delete.
REVISIONS = CHECKOUT / ".revisions_cache"


def _git(*arguments):
    return subprocess.run(["git", *arguments], cwd=CHECKOUT, stdout=subprocess.PIPE, check=True).stdout


def content(revision, path):
    return _git("show", f"{revision}:{path}")


def export(revision):
    """A folder that holds the revision's `jitresample`. Commits with the same package share one."""
    tree = _git("rev-parse", "--verify", f"{revision}:jitresample").decode().strip()
    folder = REVISIONS / tree
    if not folder.exists():
        REVISIONS.mkdir(exist_ok=True)
        partial = Path(tempfile.mkdtemp(dir=REVISIONS))
        subprocess.run(["tar", "-x"], input=_git("archive", "--prefix=jitresample/", tree), cwd=partial, check=True)
        partial.rename(folder)
    return folder
