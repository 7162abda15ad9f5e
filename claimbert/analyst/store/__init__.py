"""The digest's database: one SQLite file of posts, checks and marks, which grows day by day."""
