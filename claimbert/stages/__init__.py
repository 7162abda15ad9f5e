"""A module for each `--stage`, which reads from top to bottom: data, batch, loss, score, saving.

`baker.py` and `srivastava.py` hold what `--recipe paper` does differently.
"""

from collections.abc import Mapping
from typing import Any


def train(given: Mapping[str, Any]) -> None:
    """Run a stage. `given` holds the settings that the user chose; the recipe fills in the rest."""
    # Imported here because they import torch, which `--help` should not wait for.
    from claimbert.stages import baker, claim, graph, mixture, mlm, nsp, srivastava, stance, vocab
    from claimbert.training.launch import launch

    with launch(given) as (settings, start, output, world):
        match settings.stage, settings.recipe:
            case "vocab", _:
                vocab.train(settings, start, output, world)
            case "mlm", "default":
                mlm.train(settings, start, output, world)
            case "nsp", "default":
                nsp.train(settings, start, output, world)
            case "claim", "default":
                records = claim.read_claims(settings)
                if mixture.applies(records, settings, start):
                    mixture.train(records, settings, start, output, world)
                else:
                    claim.train(records, settings, start, output, world)
            case "graph", "default":
                graph.train(settings, start, output, world)
            case "stance", "default":
                stance.train(settings, start, output, world)
            case "mlm", "paper":
                baker.train_mlm(settings, start, output, world)
            case "nsp", "paper":
                baker.train_nsp(settings, start, output, world)
            case "claim", "paper":
                baker.train_claim(settings, start, output, world)
            case "graph", "paper":
                srivastava.train(settings, start, output, world)
