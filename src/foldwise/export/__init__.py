"""A model as SQL, rules or a graph."""
