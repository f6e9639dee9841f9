"""Gradient boosting for classes."""

from sklearn.base import ClassifierMixin

from foldwise.families.base.tags import AcceptsBlanks
from foldwise.families.boosting.class_learner import BoostingClassLearner


class HistGradientBoostingClassifier(ClassifierMixin, BoostingClassLearner, AcceptsBlanks):
    """Gradient-boosted trees on binned columns, which take categories and missing values.

    Parameters
    ----------
    loss : {"log_loss"}, default="log_loss"
        Two classes get one tree in each round, and more get one for each class.
    learning_rate : float, default=0.1
        Multiplies each leaf's value.
    max_iter : int, default=100
        The most rounds.
    max_leaf_nodes : int or None, default=31
        The most leaves of a tree. The split that gains most is made first.
    max_depth : int or None, default=None
        The most splits on a path from the root to a leaf.
    min_samples_leaf : int, default=20
        The fewest rows in a leaf, whatever their weight.
    l2_regularization : float, default=0.0
        Added to each leaf's sum of hessians, which shrinks small leaves most.
    max_features : float, default=1.0
        The share of the allowed columns that each node draws.
    max_bins : int, default=255
        The most bins of a column, besides the one for blanks. At most 255.
    categorical_features : list of names or positions, mask, "from_dtype" or None
        Columns to split as sets of levels, besides the text and categorical columns of a frame.
        They may have any number of levels.
    monotonic_cst : list or dict of 1, -1 and 0, or None, default=None
        The columns with which the score may only rise, or only fall. For two classes.
    interaction_cst : list of lists of columns, "pairwise", "no_interactions" or None
        The columns that may share a path. Those that are not named make one more list.
    warm_start : bool, default=False
        Whether `fit` adds rounds to those that it has, up to `max_iter`.
    early_stopping : bool or "auto", default="auto"
        "auto" stops early with more than 10,000 rows, or if `fit` gets `X_val`.
    scoring : "loss", a scorer's name, a callable or None, default="loss"
        What early stopping watches. None is `score`.
    validation_fraction : float, int or None, default=0.1
        The share or number of rows that early stopping holds out. None watches the training rows.
    n_iter_no_change : int, default=10
        Stop after this many rounds that do not improve the score by `tol`.
    tol : float, default=1e-7
    verbose : int, default=0
        1 prints a summary, and 2 also the progress of early stopping.
    random_state : int, RandomState or None, default=None
        Seeds the held-out rows, `subsample`, `max_features` and `max_thresholds`.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the weight of each row by that of its class.
    subsample : float, default=1.0
        The chance of each row to help grow a round's trees.
    max_thresholds : int or None, default=None
        How many thresholds of a column each node tries, evenly spaced from a random start. None is
        all. About 12 gives smoother effects than always taking the best.
    interaction_penalty : float, default=0.0
        A split that adds a column to a path of `k` others must gain `k` times this much, in units
        of the gain of a random split. About 1 keeps trees simple where the data ask for no more.
    warmup_iter : int, default=0
        Over this many rounds, the learning rate rises from a quarter of its value, and
        `interaction_penalty` falls from four times its own. A noisy table then stops while boosting
        is still careful, and a clean one needs fewer rounds.
    n_jobs : int or None, default=None
        Threads; None or -1 is all cores. The trees do not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_iter_ : int
    n_trees_per_iteration_ : int
    do_early_stopping_ : bool
    train_score_, validation_score_ : ndarray of shape (n_iter_ + 1,)
        Before and after each round, and empty without early stopping. With held-out rows,
        `train_score_` is that of at most 10,000 training rows.
    feature_importances_ : ndarray of shape (n_features,)
    is_categorical_ : ndarray of shape (n_features,), or None without categories
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,), if the input had names

    Examples
    --------
    >>> X, y = [[x] for x in range(100)], ["no"] * 60 + ["yes"] * 40
    >>> HistGradientBoostingClassifier().fit(X, y).predict([[30], [70]]).tolist()
    ['no', 'yes']
    """
