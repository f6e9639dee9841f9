"""Fits curves and pairs, each with a smoothness that is estimated from the data."""
