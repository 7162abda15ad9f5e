"""Score a model on labelled data. `python evaluate.py --help` lists every option.

    python evaluate.py --model runs/claim --data labelled.csv
    python evaluate.py --model runs/claim --data corpus/ --split val --json

The work starts in claimbert/stages/scorecard.py.
The metrics are in claimbert/evaluation/metrics.py.
"""

import sys

from claimbert.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
