"""A deployable model: schema, encoding, predictor and decision rule."""
