"""What a careful scikit-learn user would write in place of a study."""

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

USUAL_SEARCHES = {
    "tree": (DecisionTreeClassifier(random_state=0), {"max_depth": [*range(1, 13), 16, None]}),
    "logistic": (LogisticRegression(max_iter=1000), {"alpha": [100, 10, 1, 0.1, 0.01]}),
    "svm": (SVC(), {"C": [0.3, 1, 10], "gamma": ["scale", 0.01]}),
    "knn": (KNeighborsClassifier(), {"n_neighbors": [5, 15, 35, 75]}),
    "mlp": (MLPClassifier(random_state=0), {"alpha": [1e-4, 1]}),
}


def prepared(estimator, nominal, numbers=None):
    """The estimator, as the step "model", behind one-hot levels and standardised numbers."""
    nominal = np.asarray(nominal)
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), nominal),
        remainder=make_pipeline(SimpleImputer(strategy="median"), numbers or StandardScaler()),
    )
    return Pipeline([("encode", encode), ("model", estimator)])


def for_model(grid):
    return {f"model__{name}": list(values) for name, values in grid.items()}
