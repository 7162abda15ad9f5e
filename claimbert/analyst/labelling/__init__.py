"""`claimbert label`: picking the posts, the screen and its keys, and the file of answers."""
