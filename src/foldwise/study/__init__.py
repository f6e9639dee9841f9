"""From a table to an evaluated model."""
