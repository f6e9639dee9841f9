"""Metrics, their intervals, and decision rules."""
