"""From many posts to the few claims worth checking: finding, grouping, ranking and matching."""
