"""From many posts to the rumours in them. Start at pipeline.py, which names each step."""
