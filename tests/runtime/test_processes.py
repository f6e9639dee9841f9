import os
import subprocess
import sys

import psutil
import pytest

from foldwise.runtime.processes import offload, worker_processes

WORKER = "foldwise.cli.worker"


def has_ended(pid):
    found = [each for each in psutil.process_iter() if each.pid == pid]
    return all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(found, 5)[1])


def test_a_small_job_goes_to_a_worker_which_ends_with_the_block():
    with worker_processes(1, WORKER):
        worker = offload(10, os.getpid)
        assert offload(10**9, os.getpid) == os.getpid() != worker
        with pytest.raises(ValueError, match="invalid literal"):
            offload(10, int, "ten")
        assert offload(10, os.getpid) == worker
    assert offload(10, os.getpid) == os.getpid()
    assert has_ended(worker)


def test_the_job_of_a_dead_worker_is_done_here():
    with worker_processes(1, WORKER):
        psutil.Process(offload(10, os.getpid)).kill()
        assert offload(10, os.getpid) == os.getpid()


def test_a_worker_ends_when_its_command_crashes():
    program = f"""import os
from foldwise.runtime.processes import offload, worker_processes
with worker_processes(1, "{WORKER}"):
    print(offload(1, os.getpid), flush=True)
    os._exit(1)"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=False)
    assert has_ended(int(done.stdout))
