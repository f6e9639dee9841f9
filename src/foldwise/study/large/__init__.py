"""A study of a folder too large for memory: chosen on a sample, and fitted by passes."""
