"""What a digest costs beside predicting, on real tweets about events.

python -m benchmarks.digest            the 10,006 tweets about the West Texas explosion
python -m benchmarks.digest posts.csv
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.common import corpus, print_machine, print_table, run_claimbert


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("files", nargs="*")
    files = parser.parse_args().files or [corpus("events") / "2013_west_texas_explosion.csv"]
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for command in ("predict", "digest"):
            out = Path(scratch, "out.json")
            cost = run_claimbert(command, *files, "--model", "ready", "--out", out)
            rows.append((command, f"{cost.seconds:.0f}", f"{cost.gigabytes:.2f}"))
    print_machine()
    print_table(["Command", "Seconds", "Peak GB"], rows)


if __name__ == "__main__":
    main()
