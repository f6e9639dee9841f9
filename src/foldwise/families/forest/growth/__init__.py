"""Grows the trees of a forest: depth first, with the best split among each node's drawn columns.

The tree engine keeps every column in order in every node. A forest's node reads only a few, so
here it looks up its rows in the one shared sort, and orders no more of them than it must:

1. `histograms` finds the gain between buckets of a column's values, and bounds it within each.
2. `sorting` orders the rows of those buckets that may hold the best cut.
3. `cuts` tries every cut among them, so the split is exact.

Weights are whole numbers, so their sums are exact. An entry is `rank << 32 | position in the node`.
`pairs` holds each position's weight, and its weight times its deviation from the node's mean.
`slots` holds each position's class, and is None where the node is split by means.
Indices are made unsigned in hot loops, which spares Numba's test for negative ones.
"""
