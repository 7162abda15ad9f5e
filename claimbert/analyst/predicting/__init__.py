"""`claimbert predict`: records through a detector into rows, and the work saved on the way."""
