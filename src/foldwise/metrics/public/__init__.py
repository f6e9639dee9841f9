"""The functions that `foldwise.metrics` exports: they check input, then call the cores."""
