"""How much each feature adds to a tree's estimate for a row."""

import numpy as np

from foldwise.arrays import Floats, Indices
from foldwise.families.base.contributions import Contributions, mixed, term_shares
from foldwise.families.base.terms import Terms
from foldwise.families.tree.fitted.nodes import ANY_VALUE, THRESHOLD, WEIGHTED_SUM, Tree
from foldwise.families.tree.fitted.routing import apply, leaf_shares, shares_rows


def along_paths(
    tree: Tree, inputs: Floats, terms: Terms, X: Floats, toward: Floats
) -> Contributions:
    """Each step down changes the estimate, and the change goes to the feature of the split."""
    if shares_rows(tree):
        rows, nodes, shares = leaf_shares(tree, inputs)
    else:
        rows, nodes, shares = np.arange(len(X)), apply(tree, inputs), np.ones(len(X))
    return _climb(tree, terms, X, toward, (rows, nodes, shares))


def of_leaves(
    tree: Tree, terms: Terms, leaves: Indices, toward: Floats, n_features: int
) -> Contributions:
    """Those of any row in each leaf, for a tree whose splits each test one feature."""
    reached = np.arange(len(leaves)), leaves, np.ones(len(leaves))
    return _climb(tree, terms, np.zeros((len(leaves), n_features)), toward, reached)


def _climb(
    tree: Tree, terms: Terms, X: Floats, toward: Floats, reached: tuple[Indices, Indices, Floats]
) -> Contributions:
    """`reached` has each pair of a row and a leaf, and the share of the row that reaches it."""
    rows, nodes, shares = reached
    n_inputs = len(terms.sole_features())
    # These tables are by node, and describe the step into it from its parent.
    parents = tree.parents()
    change = tree.estimate - tree.estimate[parents]
    owner = np.where(tree.kind == WEIGHTED_SUM, -1, terms.sole_features()[tree.column])[parents]
    is_high = np.arange(tree.n_nodes) != tree.first_child[parents]
    is_cut = (tree.kind == THRESHOLD) & (tree.column < len(terms.encoding.passed))
    cut = np.where(is_cut & (tree.threshold != ANY_VALUE), tree.threshold, np.nan)[parents]

    values, bounds = np.zeros(X.size), np.full((2, X.size), np.inf)
    # Low bounds are kept negated, so that the tightest of either kind is the least.
    tightness = np.nan_to_num(np.where(is_high, -cut, cut), nan=np.inf)
    side = np.where(is_high, 0, X.size)
    deviations = terms.deviations(X) if (owner[1:] < 0).any() else None
    while len(climbing := np.flatnonzero(nodes)):
        rows, nodes, shares = rows[climbing], nodes[climbing], shares[climbing]
        amounts = shares * mixed(change.take(nodes, axis=0), toward.take(rows, axis=0))
        is_sole = owner[nodes] >= 0
        cells = rows * X.shape[1] + np.maximum(owner[nodes], 0)
        np.add.at(values, cells, amounts * is_sole)
        np.minimum.at(bounds.reshape(-1), side[nodes] + cells, tightness[nodes])
        for node in np.unique(nodes[~is_sole]):
            assert deviations is not None
            here = np.flatnonzero(nodes == node)
            weights = terms.weights(_split_weights(tree, parents[node], n_inputs))
            used = np.flatnonzero(weights) if weights.any() else np.zeros(1, np.intp)
            parts = term_shares(
                deviations[rows[here, None], used], weights[used], is_high[nodes[here]]
            )
            cells = rows[here, None] * X.shape[1] + terms.feature[used]
            np.add.at(values, cells.ravel(), (parts * amounts[here, None]).ravel())
        nodes = parents[nodes]
    bounds[0] *= -1
    base = mixed(tree.estimate[0], toward)
    return Contributions(base, values.reshape(X.shape), bounds.reshape(2, *X.shape))


def _split_weights(tree: Tree, node: int, n_inputs: int) -> Floats:
    if tree.kind[node] != WEIGHTED_SUM:
        return np.bincount([tree.column[node]], [1.0], n_inputs)
    part = slice(tree.start[node], tree.stop[node])
    return np.bincount(tree.term_column[part], tree.term_weight[part], n_inputs)
