"""Find claims, and the arguments between them, in posts and comments.

>>> from claimbert import ClaimDetector
>>> ClaimDetector.load().predict(["The dam was last inspected in 1998."])[0].label
'claim'
"""

import importlib.util
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from claimbert.arguments.miner import ArgumentMiner
    from claimbert.commands.digest import make_digest
    from claimbert.models.comparer import ClaimComparer
    from claimbert.models.detector import ClaimDetector
    from claimbert.models.embedder import Embedder
    from claimbert.stages import train
    from claimbert.stages.scorecard import evaluate

__all__ = [
    "ArgumentMiner",
    "ClaimComparer",
    "ClaimDetector",
    "Embedder",
    "evaluate",
    "make_digest",
    "train",
]
__version__ = "0.4.0"


def __getattr__(name: str) -> Any:
    """Import torch only when it is needed, so that `--help` answers at once."""
    if name not in __all__:
        raise AttributeError(f"module 'claimbert' has no attribute {name!r}")
    from claimbert import stages
    from claimbert.arguments import miner
    from claimbert.commands import digest
    from claimbert.models import comparer, detector, embedder
    from claimbert.stages import scorecard

    homes = (miner, comparer, detector, embedder, scorecard, digest, stages)
    return getattr(dict(zip(__all__, homes, strict=True))[name], name)


def _check_that_our_packages_are_visible() -> None:
    """`bert`, `tokenizer` and `data` are plain names, which a user's own modules may also have."""
    home = Path(__file__).resolve().parent.parent
    if sys.argv[:1] == ["-m"] and "claimbert" in sys.orig_argv and Path.cwd().resolve() != home:
        # `python -m claimbert` puts the current folder on the path, and needs nothing from it.
        sys.path[:] = [entry for entry in sys.path if entry != os.getcwd()]
    for name in ("bert", "tokenizer", "data"):
        loaded = sys.modules.get(name)
        spec = loaded.__spec__ if loaded else importlib.util.find_spec(name)
        places = spec and [spec.origin, *(spec.submodule_search_locations or ())]
        found = next(filter(None, places or ()), None)
        if found is None or Path(found).resolve() != home / name / "__init__.py":
            cause = f"{found or 'another module'} hides claimbert's own package '{name}'"
            raise ImportError(f"{cause}; rename it, or run your program from another folder")


_check_that_our_packages_are_visible()
