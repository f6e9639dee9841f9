from sklearn.utils.estimator_checks import parametrize_with_checks

from foldwise import AdditiveLogisticRegression, LinearRegression, LinearSVC, LogisticRegression


@parametrize_with_checks(
    [
        LogisticRegression(tol=1e-10),
        LogisticRegression(l1_ratio=0.5, tol=1e-10),
        LinearSVC(tol=1e-10),
        AdditiveLogisticRegression(tol=1e-10),
        LinearRegression(),
    ]
)
def test_scikit_learn_checks_pass(estimator, check):
    check(estimator)
