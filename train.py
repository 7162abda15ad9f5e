"""Train a vocabulary or a model. `python train.py --help` lists every option.

python train.py --stage claim --init small
python train.py --stage mlm --data posts.txt
python train.py --stage nsp --data posts.txt --init runs/mlm
python train.py --stage claim --data labelled.csv --init runs/nsp
"""

import sys

from claimbert.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
