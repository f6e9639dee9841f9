import subprocess
import sys

CALLER = """
from callee import amount
from foldwise.runtime.jit import kernel

@kernel(whole_folder=True, allocates=False)
def total(x):
    return x + amount()

print(total(1), sum(total.stats.cache_hits.values()))
"""
CALLEE = "from foldwise.runtime.jit import kernel\n@kernel(inner=True)\ndef amount(): return {}\n"


def test_the_cache_of_a_whole_folder_notices_a_change_in_another_file(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)

    def run(amount):
        (tmp_path / "callee.py").write_text(CALLEE.format(amount))
        return subprocess.check_output([sys.executable, "-B", "caller.py"], cwd=tmp_path).split()

    assert [run(1), run(1), run(5)] == [[b"2", b"0"], [b"2", b"1"], [b"6", b"0"]]
