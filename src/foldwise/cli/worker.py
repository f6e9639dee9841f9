"""The program that a worker process of `foldwise fit` runs.

It loads what its jobs will need while the command is still starting.
"""

import gc
import threading

from foldwise.cli.main import GC_THRESHOLDS
from foldwise.runtime.processes import serve


def main() -> None:
    gc.set_threshold(*GC_THRESHOLDS)
    import clevercsv  # noqa: F401  (The first job is mostly to find a file's separator.)

    import foldwise.table.read.delimited  # noqa: F401
    from foldwise.runtime.jit import start_numba
    from foldwise.study.choose.fits import import_learners

    import_learners()
    threading.Thread(target=start_numba, daemon=True).start()
    serve()


if __name__ == "__main__":
    main()
