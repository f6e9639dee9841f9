"""A points scorecard: a few bands for each of a few columns, with whole points."""
