"""`claimbert serve`: a page and an API over a store."""
