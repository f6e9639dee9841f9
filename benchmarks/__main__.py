"""Runs the suites in one process and prints a Markdown table for each.

A suite is a module of `benchmarks.suites` with `run(scale)`, which checks that the answers agree
and yields rows.
"""

import argparse
import compileall
import os
import pkgutil
import platform
import sys
from importlib import import_module, metadata

import foldwise
from benchmarks import suites

PACKAGES = [
    "numpy",
    "numba",
    "polars",
    "scikit-learn",
    "scikit-learn-intelex",
    "lightgbm",
    "xgboost" if sys.platform == "darwin" else "xgboost-cpu",
    "catboost",
    "interpret-core",
    "glum",
    "pycontree",
]


def main():
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suite", nargs="*", help=f"any of {', '.join(names)}; all by default")
    parser.add_argument("--scale", type=float, default=1.0, help="share of the rows, for a trial")
    arguments = parser.parse_args()
    if unknown := set(arguments.suite) - set(names):
        parser.error(f"no suite is named {', '.join(sorted(unknown))}")

    # An installed package has its bytecode, so the commands that are timed need the checkout's.
    compileall.compile_dir(foldwise.__path__[0], quiet=1)
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in PACKAGES)
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, {versions}")
    missed = 0
    for name in arguments.suite or names:
        print(f"\n## {name}\n\n| Work | Against | foldwise | Theirs | Result | Target |")
        print("|---|---|--:|--:|--:|---|")
        for row in import_module(f"benchmarks.suites.{name}").run(arguments.scale):
            is_missed = row.met is not None and not row.met  # It may be NumPy's bool.
            missed += is_missed
            target = row.target + (", missed" if is_missed else "")
            cells = row.work, row.against, row.ours, row.theirs, row.result, target
            print(f"| {' | '.join(cells)} |", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
