"""Reading, typing, checking and writing tables."""
