"""What every stage of training shares: settings, the starting model, the loop, checkpoints."""
