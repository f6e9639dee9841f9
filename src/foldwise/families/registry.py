"""Every family that a study can use."""

from dataclasses import replace

from foldwise.families.additive.family import ADDITIVE, PAIRS
from foldwise.families.boosting.family import BOOSTING
from foldwise.families.forest.family import FOREST
from foldwise.families.linear.family import LINEAR, LINEAR_SVM, LOGISTIC, PERCEPTRON
from foldwise.families.neighbors.family import KNN
from foldwise.families.network.family import MLP
from foldwise.families.scorecard.family import SCORECARD
from foldwise.families.svm.family import SVM
from foldwise.families.tree.family import C45, OBLIQUE_TREE, OPTIMAL_TREE, TREE

# What --model offers, in the order in which a study tunes them.
FAMILIES = {
    family.name: family
    for family in (
        *(OPTIMAL_TREE, TREE, C45, OBLIQUE_TREE, LINEAR, LOGISTIC, SCORECARD, ADDITIVE, PAIRS),
        *(LINEAR_SVM, PERCEPTRON, KNN, SVM, MLP, FOREST, BOOSTING),
    )
}
# These join any list of several families, to show what readability costs.
REFERENCES = (replace(BOOSTING, tuning_rows=15_000),)
