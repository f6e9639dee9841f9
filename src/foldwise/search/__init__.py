"""Cross-validated search over an estimator's parameters."""
