#!/usr/bin/env python3
"""Measures what tracing adds to a clock read, and exits 1 if a target is missed.

clock_reads.py GPUDIAG
"""

from __future__ import annotations

import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

RUNS = 3
BEFORE_CUDA_NS = 100
AFTER_CUDA_NS = 300
PYTHON_LOOP = """
import time
def measure():
    start = time.perf_counter()
    for _ in range(1_000_000):
        last = time.perf_counter()
    return (last - start) * 1e3
print(f"{sorted(measure() for _ in range(5))[2]:.1f} ns per read")
"""


def cost_of(command: list[str]) -> float:
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    figure = re.search(r"([\d.]+) ns per read", run.stdout)
    if figure is None:
        sys.exit(f"{command} printed no time. Is there a GPU?\n{run.stderr}")
    return float(figure[1])


def main(gpudiag: str) -> int:
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        native, script = f"{scratch}/clock_reads", Path(scratch, "reads.py")
        script.write_text(PYTHON_LOOP)
        source = Path(__file__).with_suffix(".cpp")
        subprocess.run(["c++", "-std=c++20", "-O2", "-g", source, "-o", native, "-ldl"], check=True)
        for name, command, target in (
            ("C++", [native, "0"], BEFORE_CUDA_NS),
            ("C++, 20 frames deep", [native, "20"], BEFORE_CUDA_NS),
            ("Python", [sys.executable, str(script)], BEFORE_CUDA_NS),
            ("C++ after CUDA has started", [native, "0", "cuda"], AFTER_CUDA_NS),
            ("The same, 20 frames deep", [native, "20", "cuda"], AFTER_CUDA_NS),
        ):
            pairs = [
                (cost_of(command), cost_of([gpudiag, "trace", "--", *command])) for _ in range(RUNS)
            ]
            plain, traced = (statistics.median(side) for side in zip(*pairs))
            missed |= traced - plain > target
            print(f"{name}: {plain} ns, traced {traced}: {traced - plain:+.0f} (at most {target})")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
