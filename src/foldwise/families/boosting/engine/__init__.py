"""Grows boosted trees from binned columns, in one compiled loop that threads share."""
