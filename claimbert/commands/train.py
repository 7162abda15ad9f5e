"""Train a vocabulary or a model. Every stage runs with --stage alone, on the starter set.

stages:
  vocab    learn a WordPiece vocabulary from text
  mlm      pre-train by masked language modelling
  nsp      pre-train by next sentence prediction
  claim    learn to find claims, from labelled rows
  graph    learn argument graphs, from marked-up comments
  stance   learn whether replies support, deny, query or comment
  pair     learn how two texts relate, from rows with text, text_pair and label

examples:
  claimbert train --stage claim --init small
  claimbert train --stage claim --data labelled.csv --out runs/mine
  claimbert train --stage claim --data checkthat claimbuster labelled.csv --init small --lora 8
  claimbert train --stage claim --data labelled.csv --init small --seeds 3 --out runs/three
  claimbert train --stage claim --data labelled.csv --init tiny --group-column event --out runs/cv
  claimbert train --stage claim --data posts.csv --teacher runs/mine --init tiny --out runs/fast
  claimbert train --stage pair --data pairs.jsonl --init e5
  claimbert train --stage mlm --data posts.txt
  claimbert train --stage claim --init runs/mlm --data labelled.csv
  claimbert train --stage claim --resume
"""

import argparse
from typing import Any

from claimbert.commands.file_flags import DATA_HELP, add_reading_arguments
from claimbert.stages import train
from claimbert.training.settings import CHOICES, OPTIONS, flag
from data.options import READING_OPTIONS

_INIT_HELP = (
    "the model to start from: base (the default), small, tiny, e5, multi, ready, a hub name, "
    "a folder, or random:tiny, random:small, random:base or random:large"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def add(group: Any, name: str, help: str, **options: Any) -> None:
        if name in CHOICES:
            options["choices"] = CHOICES[name]
        elif options.get("type") in (int, float):
            options.setdefault("metavar", "N" if options["type"] is int else "X")
        elif not options:
            options["action"] = "store_true"
        # A flag that isn't given stays None, and the recipe decides.
        group.add_argument(flag(name), help=help, default=None, **options)

    add(parser, "stage", "what to train", required=True)
    add(parser, "data", DATA_HELP, nargs="+", metavar="PATH")
    add(parser, "val", "validation data (default: a split of --data)", metavar="PATH")
    add(parser, "init", _INIT_HELP, metavar="NAME_OR_FOLDER")
    add(parser, "out", "where the result goes (default: runs/STAGE)", metavar="FOLDER")
    add(parser, "vocab", "a new vocabulary for the starting model", metavar="FILE")
    add(parser, "recipe", "ours, or the paper's")
    add(parser, "resume", "continue the stopped run in --out, with its settings")
    add(parser, "overwrite", "replace a model or a stopped run in --out")
    add(parser, "seeds", "train with so many seeds, from --seed up, and print a table", type=int)
    add(parser, "folds", "cross-validate on all but the test split", type=int, metavar="K")
    groups = "hold out each of this column's groups in turn, or whole groups in each of --folds"
    add(parser, "group_column", groups, metavar="NAME")

    group = parser.add_argument_group("learning (the defaults suit the stage and the model's size)")
    add(group, "epochs", "passes over the data", type=int)
    add(group, "max_steps", "train for so many batches (with --epochs: at most so many)", type=int)
    add(group, "validate_every", "validate every so many steps, as well as each epoch", type=int)
    add(group, "batch_size", "examples in a step, over all processes", type=int)
    add(group, "lr", "the peak learning rate", type=float)
    add(group, "lora", "train adapters of this rank, not every weight", type=int, metavar="RANK")
    add(group, "dropout", "the encoder's dropout rate", type=float)
    add(group, "max_length", "tokens in one input", type=int)
    add(group, "seed", "the seed of all randomness (default: 0)", type=int)
    either = argparse.BooleanOptionalAction
    add(group, "hashtag_words", "keep a hashtag's words after [TAG]", action=either)

    group = parser.add_argument_group("claim, stance and pair")
    add(group, "teacher", "learn this claim model's probabilities, not labels", metavar="MODEL")
    add(group, "vectors", "learn vectors, close for pairs with this label", metavar="LABEL")
    pooling = "read [CLS] (the default), or the mean of all the tokens"
    add(group, "pooling", pooling, metavar="{cls,mean}")
    add(group, "binary", "merge the classes into claim and no_claim")
    add(group, "balance", "weight rare classes (soft: by the root), or sample equal numbers")
    add(group, "meaning", "what your labels mean by a claim, for the model card", metavar="TEXT")
    add(group, "hold_out_topic", "leave this topic out, to test on it later", metavar="TOPIC")

    group = parser.add_argument_group("vocab, mlm and nsp")
    add(group, "vocab_size", "pieces in the vocabulary (default: 30522)", type=int)
    add(group, "add_pieces", "keep the vocabulary of --init, and add so many pieces", type=int)
    add(group, "score", "how the next merge is chosen")
    rate = "the share of tokens to hide in training (default: 0.15, which validation keeps)"
    add(group, "mask_rate", rate, type=float, metavar="R")
    add(group, "whole_words", "mask all the pieces of a word together")
    show = "at each validation, print the guesses for this text's [MASK]; may be repeated"
    add(group, "show", show, action="append", metavar="TEXT")
    add(group, "nsp_alone", "don't go on with masked words beside the next sentence")

    group = parser.add_argument_group("hardware")
    add(group, "device", "auto, cpu, cuda, cuda:N or mps", metavar="D")
    add(group, "precision", "auto is 16 bits where the hardware has them")
    add(group, "accumulate", "gradient accumulation: parts in a batch, to save memory", type=int)
    add(group, "checkpoint_minutes", "time between checkpoints (default: 5)", type=float)
    add_reading_arguments(parser)


def arguments_of(args: argparse.Namespace) -> dict[str, Any]:
    names = ("stage", "data", "seeds", "folds", "group_column", *OPTIONS, *READING_OPTIONS)
    return {name: getattr(args, name) for name in names}


def run(args: argparse.Namespace) -> None:
    train(**arguments_of(args))
