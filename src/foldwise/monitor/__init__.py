"""Compares a later table with the training table, without its outcomes."""
