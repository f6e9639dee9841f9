import threading
import time

import pytest

from foldwise import InputError
from foldwise.runtime.threads import map_threads, raise_if_cancelled, resolve_jobs, thread_limit


@pytest.mark.parametrize("n_jobs", [1, 2, 5, None, -1])
def test_nested_results_keep_their_order(n_jobs):
    def row(i):
        return map_threads(lambda j: (i, j), range(7))

    assert map_threads(row, range(9), n_jobs) == [[(i, j) for j in range(7)] for i in range(9)]


def test_earliest_error_is_raised():
    def fail_from_three(i):
        if i >= 3:
            time.sleep(0.02 if i == 3 else 0)
            raise KeyError(i)

    with pytest.raises(KeyError, match="3"):
        map_threads(fail_from_three, range(8), 4)


def test_nested_work_stays_within_the_outer_limit():
    map_threads(time.sleep, [0.001] * 8, 8)
    running, most = set(), []

    def leaf(_):
        running.add(threading.get_ident())
        time.sleep(0.002)
        most.append(len(running))
        running.discard(threading.get_ident())

    map_threads(lambda _: map_threads(leaf, range(6)), range(5), 2)
    assert max(most) <= 2


def test_idle_thread_helps_with_nested_work():
    meeting = threading.Barrier(2, timeout=20)
    result = map_threads(lambda n: map_threads(lambda _: meeting.wait(), range(n)), [0, 2], 2)
    assert sorted(result[1]) == [0, 1]


def test_interrupt_stops_the_other_threads():
    caller, started, stopped = threading.get_ident(), threading.Event(), threading.Event()

    def task(_):
        if threading.get_ident() == caller:
            started.wait(20)
            raise KeyboardInterrupt
        started.set()
        try:
            for _ in range(20_000):
                raise_if_cancelled()
                time.sleep(0.001)
        finally:
            stopped.set()

    with pytest.raises(KeyboardInterrupt):
        map_threads(task, range(2), 2)
    assert stopped.wait(10)


def test_limit_sets_the_default():
    with thread_limit(3):
        assert resolve_jobs(None) == 3
        assert resolve_jobs(1) == 1


def test_zero_jobs_is_refused():
    with pytest.raises(InputError, match="n_jobs is 0"):
        resolve_jobs(0)
