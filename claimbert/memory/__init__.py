"""The digest's memory: posts, claims and marks in one SQLite file, which grows day by day."""
