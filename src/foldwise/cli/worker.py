"""The program that a worker process of `foldwise fit` runs."""

import gc

from foldwise.cli.main import GC_THRESHOLDS
from foldwise.runtime.processes import serve

if __name__ == "__main__":
    gc.set_threshold(*GC_THRESHOLDS)
    from foldwise.study.choose.fits import prepare_worker

    prepare_worker()
    from foldwise.report.bundle import chart_script

    chart_script()  # The first run has to build it, which the command then need not wait for.
    serve()
