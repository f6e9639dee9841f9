"""Logistic regression against the fastest of its peers, all at the same objective.

Each solver, ours included, is timed at the loosest tolerance that brings its objective within
1e-9 of the optimum. Peers that are far behind on a tenth of the rows do not run on all of them.
"""

import time
import warnings
from functools import partial
from types import SimpleNamespace

import numpy as np
from scipy import optimize, sparse, special
from sklearn import linear_model
from sklearn.model_selection import StratifiedKFold

from benchmarks.harness import best_time, footprint, peak_bytes, speedup
from foldwise import GridSearchCV, LogisticRegression

AGREEMENT = 1e-9
TOLERANCES = 10.0 ** -np.arange(2, 13)
FAR_BEHIND = 5
SMOOTH_SOLVERS = ["lbfgs", "newton-cholesky", "newton-cg", "sag", "saga", "liblinear"]
LASSO_SOLVERS = ["newton-cd-gram", "newton-cd", "saga", "liblinear"]


def correlated(n_rows, n_columns, n_classes=2):
    """Standardised columns, each correlated 0.8 with the one before."""
    rng = np.random.default_rng(0)
    distance = np.abs(np.subtract.outer(np.arange(n_columns), np.arange(n_columns)))
    X = rng.normal(size=(n_rows, n_columns)) @ np.linalg.cholesky(0.8**distance).T
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    scores = X @ rng.normal(size=(n_columns, n_classes)) * 1.5 / np.sqrt(n_columns)
    return X, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def word_counts(n_rows, n_columns, per_row=30):
    """Sparse counts, in which some columns are far more common than others."""
    rng = np.random.default_rng(0)
    rows = np.arange(n_rows, dtype=np.int32).repeat(per_row)
    columns = (n_columns * rng.random(len(rows)) ** 3).astype(np.int32)
    X = sparse.csr_matrix((np.ones(len(rows)), (rows, columns)), shape=(n_rows, n_columns))
    scores = 0.4 * X @ rng.normal(size=n_columns)
    return X, (scores - scores.mean() + rng.logistic(size=n_rows) > 0).astype(int)


def objective(X, y, coef, intercept, alpha=1.0, l1_ratio=0.0):
    scores = X @ np.atleast_2d(coef).T + intercept
    if scores.shape[1] == 1:
        loss = np.logaddexp(0, (1 - 2 * y) * scores[:, 0]).sum()
    else:
        loss = -special.log_softmax(scores, axis=1)[np.arange(len(y)), y].sum()
    return loss + alpha * (l1_ratio * np.abs(coef).sum() + (1 - l1_ratio) * np.sum(coef**2) / 2)


def fit_ours(X, y, tol, l1_ratio=0.0):
    return LogisticRegression(tol=tol, l1_ratio=l1_ratio).fit(X, y)


def fit_scikit_learn(solver, X, y, tol, l1_ratio=0.0):
    # liblinear penalises the intercept, unless its column is large.
    extra = {"intercept_scaling": 100} if solver == "liblinear" else {}
    return linear_model.LogisticRegression(
        solver=solver, tol=tol, l1_ratio=l1_ratio, max_iter=1000, random_state=0, **extra
    ).fit(X, y)


def fit_glum(X, y, tol, l1_ratio=0.0):
    from glum import GeneralizedLinearRegressor

    return GeneralizedLinearRegressor(
        family="binomial", alpha=1 / len(y), l1_ratio=l1_ratio, gradient_tol=tol
    ).fit(X, y)


def fit_intelex(X, y, tol, l1_ratio=0.0):
    """Its estimator cannot be built under scikit-learn 1.10, so this runs the engine inside it.

    That is oneDAL's loss under SciPy's L-BFGS, here without the estimator's checks of the input.
    """
    import daal4py

    labels, start = y[:, None].astype(float), np.zeros(X.shape[1] + 1)
    loss = daal4py.optimization_solver_logistic_loss(
        len(y), interceptFlag=True, penaltyL2=0.5 / len(y), resultsToCompute="value|gradient"
    )
    loss.setup(X, labels, start[:, None])

    def value_and_gradient(beta):
        result = loss.compute(X, labels, beta[:, None])
        return result.valueIdx[0, 0], result.gradientIdx.ravel().copy()

    options = {"maxiter": 1000, "maxcor": 50, "gtol": tol, "ftol": 64 * np.finfo(float).eps}
    beta = optimize.minimize(
        value_and_gradient, start, method="L-BFGS-B", jac=True, options=options
    ).x
    return SimpleNamespace(coef_=beta[1:], intercept_=beta[0])


def scikit_learn(solvers):
    return {f"scikit-learn {solver}": partial(fit_scikit_learn, solver) for solver in solvers}


def time_to_optimum(fit, reaches_optimum, budget, give_up=np.inf):
    """Seconds at the loosest sufficient tolerance; infinity once a miss has taken `give_up`."""
    for tol in TOLERANCES:
        start = time.perf_counter()
        model = fit(tol)
        seconds = time.perf_counter() - start
        if reaches_optimum(model):
            return seconds if seconds > give_up else best_time(partial(fit, tol), budget)[0]
        if seconds > give_up and tol < TOLERANCES[0]:  # The first run may include an import.
            break
    return np.inf


def race(peers, timer):
    """Each peer's seconds. `timer(peer, give_up)` may abandon one that is already far behind."""
    times = {}
    for name, peer in peers.items():
        times[name] = timer(peer, FAR_BEHIND * min(times.values(), default=np.inf))
    assert np.isfinite(min(times.values())), "no peer reached the optimum"
    return times


def contenders(peers, timer):
    times = race(peers, timer)
    close = [name for name in times if times[name] <= FAR_BEHIND * min(times.values())]
    return {name: peers[name] for name in sorted(close, key=times.get)}


def fit_timer(X, y, l1_ratio, budget):
    def value(model):
        return objective(X, y, model.coef_, model.intercept_, l1_ratio=l1_ratio)

    optimum = value(fit_ours(X, y, 1e-9, l1_ratio))

    def reaches_optimum(model):
        gap = value(model) / optimum - 1
        assert gap > -AGREEMENT / 100, "a peer found a lower objective"
        return gap <= AGREEMENT

    def timer(fit, give_up=np.inf):
        return time_to_optimum(
            lambda tol: fit(X, y, tol, l1_ratio), reaches_optimum, budget, give_up
        )

    return timer


def fit_row(work, X, y, peers, at_least, budget, l1_ratio=0.0):
    if len(y) >= 20_000:
        tenth = slice(len(y) // 10)
        peers = contenders(peers, fit_timer(X[tenth], y[tenth], l1_ratio, budget / 10))
    timer = fit_timer(X, y, l1_ratio, budget)
    ours, times = timer(fit_ours), race(peers, timer)
    fastest = min(times, key=times.get)
    work = f"{work}, {X.shape[0]:,} × {X.shape[1]:,}"
    return speedup(work, fastest, ours, times[fastest], at_least)


def search_row(X, y, budget):
    Cs = np.logspace(-4, 4, 20)

    def timer_for(X, y, budget):
        folds = list(StratifiedKFold(5).split(X, y))
        train = X[folds[0][0]], y[folds[0][0]]
        exact = [LogisticRegression(C=C, tol=1e-9).fit(*train) for C in Cs]
        optima = [objective(*train, fit.coef_, fit.intercept_, 1 / fit.C) for fit in exact]

        def fit(solver, tol):
            return linear_model.LogisticRegressionCV(
                alphas=1 / Cs, cv=folds, scoring="neg_log_loss", solver=solver, tol=tol,
                max_iter=1000, n_jobs=2,
            ).fit(X, y)  # fmt: skip

        def reaches_optimum(search):
            """Judged on the first fold's whole path."""
            path = search.coefs_paths_[0, 0, np.argsort(-search.alphas_), 0]
            values = [
                objective(*train, b[:-1], b[-1], 1 / C) for b, C in zip(path, Cs, strict=True)
            ]
            return np.max(np.divide(values, optima)) - 1 <= AGREEMENT

        def timer(solver, give_up):
            return time_to_optimum(partial(fit, solver), reaches_optimum, budget, give_up)

        return timer, fit, folds

    solvers = {solver: solver for solver in ["newton-cholesky", "lbfgs", "newton-cg", "sag"]}
    tenth = slice(max(len(y) // 10, 500))
    solvers = contenders(solvers, timer_for(X[tenth], y[tenth], budget / 10)[0])
    timer, fit_theirs, folds = timer_for(X, y, budget)
    times = race(solvers, timer)
    fastest = min(times, key=times.get)

    # The default tolerance bounds every candidate's gap by a tenth of the agreement.
    search = GridSearchCV(LogisticRegression(), {"C": Cs}, cv=folds, scoring="neg_log_loss")
    ours, search = best_time(partial(search.fit, X, y), budget)
    theirs = fit_theirs("newton-cholesky", 1e-10)
    scores = theirs.scores_[:, 0, np.argsort(-theirs.alphas_)].mean(axis=0)
    np.testing.assert_allclose(search.cv_results_["mean_test_score"], scores, rtol=1e-5)
    work = f"20 values of C, five folds, {X.shape[0]:,} × {X.shape[1]}"
    return speedup(work, f"LogisticRegressionCV {fastest}, two jobs", ours, times[fastest], 3)


def measure(scale):
    budget = 3.0 * min(scale, 1)

    def rows(count):
        return max(int(count * scale), 500)

    X, y = correlated(rows(500_000), 50)
    peers = {
        "scikit-learn-intelex engine": fit_intelex,
        **scikit_learn(SMOOTH_SOLVERS),
        "glum": fit_glum,
    }
    yield fit_row("Logistic fit", X, y, peers, 3, budget)
    peak = peak_bytes(lambda: LogisticRegression().fit(X, y))
    yield footprint("Memory of that fit: no copy of the input", peak, X.nbytes, 0.5)

    X, y = correlated(rows(100_000), 50)
    yield search_row(X, y, budget)
    yield fit_row("Lasso fit", X, y, scikit_learn(LASSO_SOLVERS), 1, budget, l1_ratio=1.0)
    X, y = correlated(rows(2_000), 20)
    yield fit_row("Logistic fit", X, y, scikit_learn(SMOOTH_SOLVERS), 1, budget)
    yield fit_row("Lasso fit", X, y, scikit_learn(LASSO_SOLVERS), 1, budget, l1_ratio=1.0)
    X, y = correlated(rows(100_000), 50, n_classes=5)
    multinomial = [solver for solver in SMOOTH_SOLVERS if solver != "liblinear"]
    yield fit_row("Five classes", X, y, scikit_learn(multinomial), 1, budget)
    X, y = word_counts(rows(100_000), max(int(20_000 * scale), 1_100))
    without_hessian = [solver for solver in SMOOTH_SOLVERS if solver != "newton-cholesky"]
    yield fit_row("Sparse fit", X, y, scikit_learn(without_hessian), 1, budget)


def run(scale):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Peers warn at the tolerances that they cannot meet.
        yield from measure(scale)
