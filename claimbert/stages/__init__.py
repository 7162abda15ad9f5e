"""A module for each `--stage`, which reads from top to bottom: data, batch, loss, score, saving.

`baker.py` and `srivastava.py` hold what `--recipe paper` does differently. Whatever needs torch is
imported on use, so that `--help` does not wait for it.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from claimbert.output.no_trace import leaving_no_trace
from claimbert.training.settings import Count, chosen_settings
from data.options import Data


def train(
    stage: str,
    data: Data = None,
    *,
    seeds: Count = None,
    folds: Count = None,
    group_column: str | None = None,
    **options: Any,
) -> Path:
    """Train a vocabulary or a model, as `claimbert train` does, and return its folder.

    `data` is a path, a corpus's name, a list of dicts or a DataFrame, or a list of these. The
    options are the command's flags, as in `init="tiny", batch_size=32, text_column="body"`. With
    `seeds`, `folds` or `group_column`, the folder holds a model for each run, and scores.json.
    """
    from claimbert.training import repeats

    given = chosen_settings(stage, data, options)
    asked = repeats.Repeats(seeds, folds, group_column)
    with leaving_no_trace():
        if repeats.applies(given, asked):
            repeats.repeat(run_stage, given, asked)
        else:
            run_stage(given)
    return Path(given["out"])


def run_stage(given: Mapping[str, Any]) -> None:
    """`given` holds the settings that the user chose. The recipe fills in the rest."""
    from claimbert.stages import baker, claim, graph, mlm, nsp, pair, srivastava, stance, vocab
    from claimbert.training.launch import launch

    usual = {"vocab": vocab, "mlm": mlm, "nsp": nsp}
    usual |= {"claim": claim, "graph": graph, "stance": stance, "pair": pair}
    with launch(given) as run:
        match run.settings.stage, run.settings.recipe:
            case "mlm", "paper":
                baker.train_mlm(run)
            case "nsp", "paper":
                baker.train_nsp(run)
            case "claim", "paper":
                claim.train(run, baker.rows_by_position)
            case "graph", "paper":
                srivastava.train(run)
            case stage, _:
                usual[stage].train(run)
