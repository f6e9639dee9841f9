"""A model as one SQL query over the raw table."""
