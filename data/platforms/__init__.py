"""A module for each site, which flattens its posts into plain rows."""
