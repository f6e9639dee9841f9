"""One additive fit against R's mgcv, and how its time and memory grow with the table."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

from benchmarks.harness import SHARED_DATA, Row, best_time, duration, peak_bytes, speedup
from benchmarks.suites.boosting import adult
from foldwise import AdditiveLogisticRegression

# Each number gets a spline of mgcv's usual size, and each category its plain effects.
BAM = """
suppressMessages(library(mgcv))
table <- read.csv("table.csv", stringsAsFactors = TRUE)
columns <- setdiff(names(table), c("y", "is_training"))
terms <- ifelse(sapply(table[columns], is.factor), columns, sprintf("s(%s)", columns))
training <- table[table$is_training == 1, ]
for (discrete in c(FALSE, TRUE)) {
  seconds <- system.time(model <- suppressWarnings(bam(
    reformulate(terms, "y"), binomial, training, discrete = discrete, nthreads = 2
  )))[["elapsed"]]
  found <- predict(model, table[table$is_training == 0, ], type = "response")
  cat(seconds, found, "\n")
}
"""


def model(pairs=0):
    return AdditiveLogisticRegression(smoothing="auto", n_knots=32, pairs=pairs)


def against_bam(scale):
    X, y, new, new_y = adult()
    step = round(1 / scale)
    seconds, fitted = best_time(lambda: model().fit(X[::step], y[::step]))
    loss = log_loss(new_y, fitted.predict_proba(new))
    table = pd.concat([X.assign(y=y, is_training=1), new.assign(y=new_y, is_training=0)])
    texts = table.select_dtypes("category").astype(object).fillna("blank")
    with tempfile.TemporaryDirectory() as folder:
        table.assign(**texts).to_csv(Path(folder, "table.csv"), index=False)
        Path(folder, "bam.R").write_text(BAM)
        done = subprocess.run(["Rscript", "bam.R"], cwd=folder, capture_output=True, check=True)
    for how, line in zip(("", "discrete, "), done.stdout.splitlines(), strict=True):
        theirs, *found = map(float, line.split())
        other = log_loss(new_y, found)
        assert step > 1 or loss < 1.01 * other, (loss, other)
        against = f"mgcv's bam ({how}loss {other:.4f}, ours {loss:.4f})"
        yield speedup("Fit, adult.data", against, seconds, theirs, None if how else 5)


def made(rows, columns):
    """Half of the columns matter, and the first two act together."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns))
    score = np.sin(2 * X[:, ::2]).sum(axis=1) * 3 / columns**0.5 + X[:, 0] * X[:, 1] / 2
    return X, score + random.logistic(size=rows) > 0


def growth(scale):
    rows = max(500, int(20_000 * scale))
    for pairs, name in ((0, "Additive"), (10, "With pairs")):
        costs = {}
        for shape in ((rows, 20), (10 * rows, 20), (rows, 200)):
            X, y = made(*shape)

            def fit(X=X, y=y, pairs=pairs):
                return model(pairs).fit(X, y)

            costs[shape] = best_time(fit)[0], peak_bytes(fit) / 2**20
        (seconds, size), against = costs.pop((rows, 20)), f"{rows:,} × 20"
        for (height, width), (own_seconds, own_size) in costs.items():
            work = f"{name}, {height:,} × {width}"
            for what, cells, ratio in [
                ("", (duration(own_seconds), duration(seconds)), own_seconds / seconds),
                (", memory", (f"{own_size:,.0f} MiB", f"{size:,.0f} MiB"), own_size / size),
            ]:
                result = f"{ratio:.3g}× as much"
                yield Row(work + what, against, *cells, result, "≤ 14×", ratio <= 14)


def run(scale):
    if SHARED_DATA.is_dir() and shutil.which("Rscript"):
        yield from against_bam(scale)
    else:
        yield Row("Fit, adult.data", "mgcv's bam", "", "", "skipped: it needs R and the table")
    yield from growth(scale)
