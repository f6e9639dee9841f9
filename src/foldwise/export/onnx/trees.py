"""Trees as one TreeEnsemble node, which finds each tree's leaf."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import numpy_helper

from foldwise.export.onnx.graph import Graph
from foldwise.expression.trees import Split, Tree

_AT_MOST, _MEMBER = 0, 6


def leaf_numbers(graph: Graph, trees: Sequence[Tree], inputs: Sequence[str]) -> str:
    """(rows, trees): each row's leaves, numbered through all the trees in their order.

    The runtime could add up the leaves itself, but in an order that depends on its threads.
    """
    fields: dict[str, list[Any]] = defaultdict(list)
    roots, members, owners = [], list[float](), list[int]()
    for number, tree in enumerate(trees):
        # Each place is whether it is a leaf, and its position among the leaves or the nodes.
        places = {leaf: (1, len(owners) + at) for at, leaf in enumerate(tree.leaves)}
        owners += [number] * len(tree.leaves)
        splits = tree.splits or {-1: Split(0, range(0), (1, 0), 0.0)}
        size = len(fields["modes"])
        for node, split in splits.items():
            places[node], size = (0, size), size + max(len(split.children) - 1, 1)
        roots.append(places[0 if tree.splits else -1][1])
        for node, split in splits.items():
            children = [places[child] for child in split.children or (0, 0)]
            order = list(range(len(children)))
            if split.threshold is None:  # The branch for blanks and new levels comes last.
                order.sort(key=split.blank_shares.__getitem__)
            for step, branch in enumerate(order[:-1], start=1):
                is_last = step == len(order) - 1
                other = children[order[-1]] if is_last else (0, places[node][1] + step)
                own = {"featureids": split.input, "splits": split.threshold or 0.0}
                own["modes"] = _MEMBER if split.threshold is None else _AT_MOST
                own["missing_value_tracks_true"] = int(split.blank_shares[branch])
                own["trueleafs"], own["truenodeids"] = children[branch]
                own["falseleafs"], own["falsenodeids"] = other
                for name, value in own.items():
                    fields[name].append(value)
                if split.threshold is None:
                    members += [*(split.levels[branch] or [-1]), np.nan]
    attributes: dict[str, Any] = {f"nodes_{name}": values for name, values in fields.items()}
    tensors = {"nodes_splits": fields["splits"], "leaf_weights": range(len(owners))}
    tensors |= {"membership_values": members} if members else {}
    attributes |= {n: numpy_helper.from_array(np.array(v, np.float64)) for n, v in tensors.items()}
    attributes["nodes_modes"] = numpy_helper.from_array(np.array(fields["modes"], np.uint8))
    attributes |= {"tree_roots": roots, "leaf_targetids": owners, "n_targets": len(trees)}
    X = graph.apply("Concat", *inputs, axis=1)
    return graph.apply("TreeEnsemble", X, domain="ai.onnx.ml", **attributes)
