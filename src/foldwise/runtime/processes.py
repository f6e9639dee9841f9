"""Worker processes for the command's small fits.

Such a fit is mostly Python, which a process runs on one thread at a time. So a thread hands its job
to an idle worker and waits, and the interpreter is free for the next thread. Workers start with the
command, and import what they need while it does. On a first run they compile beside it too.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

from foldwise.runtime.threads import thread_limit

_Result = TypeVar("_Result")

_MOST_WORKERS = 3  # Each takes about 200 MB, and a study seldom has more jobs to give at once.
# A larger table takes long to send, and its fits leave the interpreter free anyway.
_MOST_SENT_CELLS = 500_000

_idle: queue.SimpleQueue["subprocess.Popen[bytes]"] = queue.SimpleQueue()


@contextmanager
def worker_processes(count: int, module: str) -> Iterator[None]:
    """Within the block, `offload` has up to `count` workers, which run `module` as a program."""
    command = [sys.executable, "-P", "-m", module]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with ExitStack() as workers:
        for _ in range(min(count, _MOST_WORKERS)):
            with suppress(OSError):  # Without workers, the jobs run here.
                worker = subprocess.Popen(command, env=environment, **pipes)  # type: ignore[call-overload]
                workers.callback(_stop, worker)
                _idle.put(worker)
        yield


def _stop(worker: "subprocess.Popen[bytes]") -> None:
    with suppress(queue.Empty):
        _idle.get_nowait()
    worker.kill()
    worker.wait()


def offload(cells: int, function: Callable[..., _Result], *arguments: Any) -> _Result:
    """`function(*arguments)`, in a worker if one is idle and they hold few `cells`.

    Whatever fails there is repeated here.
    """
    if cells > _MOST_SENT_CELLS:
        return function(*arguments)
    try:
        worker = _idle.get_nowait()
    except queue.Empty:
        return function(*arguments)
    assert worker.stdin
    assert worker.stdout
    with suppress(Exception):  # It has died, or the job cannot be sent. It is not used again.
        worker.stdin.write(pickle.dumps((function, arguments), pickle.HIGHEST_PROTOCOL))
        worker.stdin.flush()
        results = pickle.load(worker.stdout)
        _idle.put(worker)
        if results:
            return results[0]
    return function(*arguments)


def serve() -> None:
    """A worker's whole life. It ends when the command closes the pipe, even by crashing."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it at once, and in silence.
    jobs, answers, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    with thread_limit(1), suppress(EOFError):
        while True:
            function, arguments = pickle.load(jobs)
            try:
                answer = pickle.dumps([function(*arguments)], pickle.HIGHEST_PROTOCOL)
            except Exception:
                answer = pickle.dumps([])
            answers.write(answer)
            answers.flush()
