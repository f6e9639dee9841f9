"""The k-nearest-neighbour classifier."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin

from foldwise.arrays import Floats, Indices
from foldwise.core.validation import check_choice, check_fitted, check_number, numeric_matrix
from foldwise.families.base.tags import AcceptsSparse
from foldwise.families.neighbors.learner import NeighborsLearner
from foldwise.runtime.threads import thread_limit


class KNeighborsClassifier(ClassifierMixin, NeighborsLearner, AcceptsSparse):
    """A vote among the nearest training rows, in which neither row order nor class names count.

    All rows at the distance of the last neighbour share the votes that are left. A tied vote goes
    to the nearer class, whose probability is raised by 1e-12 to make it the largest.

    Parameters
    ----------
    n_neighbors : int, default=5
        The number of votes.
    weights : {"uniform", "distance"}, default="uniform"
        "distance" weights a vote by 1 / distance. Rows at distance 0 then decide alone.
    algorithm : {"auto", "brute", "kd_tree", "ball_tree"}, default="auto"
        The kind of scikit-learn's index to use. It changes only the speed.
    leaf_size : int, default=30
        The leaf size of a tree index. It changes only the speed.
    p : float, default=2
        The order of the metric "minkowski".
    metric : str, default="minkowski"
        "minkowski", "euclidean" or "l2", "manhattan" or "cityblock" or "l1", "chebyshev", "cosine"
        or "hamming".
    metric_params : None
        No metric here takes further parameters.
    n_jobs : int or None, default=None
        Threads to use. None is all cores. The result does not depend on it.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    effective_metric_ : str
        The metric, with "minkowski" replaced by its own name where `p` is 1, 2 or infinite.
    effective_metric_params_ : dict
        Holds `p` if the effective metric is "minkowski".
    n_samples_fit_ : int
    outputs_2d_ : bool
        Always False.
    n_features_in_ : int
    feature_names_in_ : array of shape (n_features,)
        Set when the input has column names.

    Examples
    --------
    >>> model = KNeighborsClassifier(3).fit([[1], [2], [3], [9]], ["a", "a", "b", "b"])
    >>> model.predict_proba([[2]]).round(2).tolist()
    [[0.67, 0.33]]
    """

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_electorate" in state:  # Its name in release 0.1.0.
            state["_fitted"] = state.pop("_electorate")
        super().__setstate__(state)

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[Floats, Indices] | Indices:
        """The distances to, and the row numbers of, exactly `n_neighbors` rows, nearest first.

        Rows of weight 0 are left out, and other weights are ignored. Without `X`, the queries are
        those training rows, and none is its own neighbour.
        """
        check_fitted(self, "_fitted")
        fitted = self._fitted
        count = self.n_neighbors if n_neighbors is None else n_neighbors
        own = X is None
        check_number("n_neighbors", count, 1, len(fitted.rows) - own, integer=True)
        X = fitted.rows if own else numeric_matrix(self, X, reset=False)
        with thread_limit(self.n_jobs):
            distances, rows = fitted.index.nearest_rows(X, count + own)
        if own:
            others = rows != np.arange(len(X))[:, None]
            # A row with many copies may not be among its own neighbours.
            others[others.all(axis=1), -1] = False
            distances, rows = distances[others].reshape(-1, count), rows[others].reshape(-1, count)
        rows = self._row_numbers[rows]
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """`kneighbors` as a sparse matrix of ones or, with `mode="distance"`, of distances."""
        check_choice("mode", mode, ("connectivity", "distance"))
        distances, rows = self.kneighbors(X, n_neighbors)
        values = distances.ravel() if mode == "distance" else np.ones(rows.size)
        starts = np.arange(0, rows.size + 1, rows.shape[1])
        return sparse.csr_array((values, rows.ravel(), starts), (len(rows), self.n_samples_fit_))
