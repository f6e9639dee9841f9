"""A study's summary as a page."""
