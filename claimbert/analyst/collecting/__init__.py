"""`claimbert collect`: fetching posts from X, and the file that they go to."""
