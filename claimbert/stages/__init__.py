"""One module for each `--stage`. Each has a function `train(run)`."""
