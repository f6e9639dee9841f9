"""The linear estimators without scikit-learn."""
