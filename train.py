"""Train a vocabulary or a model. `python train.py --help` lists every option.

    python train.py --stage mlm --data posts.txt
    python train.py --stage nsp --data posts.txt --init runs/mlm
    python train.py --stage claim --data labelled.csv --init runs/nsp

To see how BERT learns, start with the two short scripts that do the same with no bookkeeping:

    examples/train_wordpiece.py    learns a vocabulary, and prints its merges
    examples/train_bert.py         masked words and the next sentence, and then fine-tuning

Then follow this command, in order:

    claimbert/stages/__init__.py   picks the stage
    claimbert/stages/mlm.py        its data, masking and loss
    claimbert/training/loop.py     backward, clipping and the optimiser's step
    bert/model.py                  the network itself
"""

import sys

from claimbert.cli import parse
from claimbert.commands.process import command_line
from claimbert.commands.train import arguments_of
from claimbert.stages import train

if __name__ == "__main__":
    args = parse(["train", *sys.argv[1:]])
    with command_line(args):  # turns a failure into a message and an exit status
        train(**arguments_of(args))
