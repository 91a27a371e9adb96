#!/usr/bin/env python3
"""compare_test.py GPUDIAG [PROGRAM [FOLDER]]: the gate's errors on a real GPU.

Ten comparisons of a program with itself must raise no alarm, and ten with a version that is 10%
slower must all fail. A host-bound program, whose speed differs from process to process, must
raise no alarm either. PROGRAM is compare_steps.cu, built; FOLDER keeps the reports.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from machine import compile_program, skip_without_gpu

ROUNDS = 10
# What the comparison must blame for each slower version.
SLOWER = {"more-work": {"kernels"}, "stalls": {"host", "synchronizing", "pause"}}


class Bench:
    def __init__(self, gpudiag, program, folder):
        self.gpudiag, self.program, self.folder = gpudiag, program, folder
        self.mistakes = 0

    def record(self, version, number):
        report = self.folder / f"{version}-{number}.json"
        command = [self.gpudiag, "trace", "--json", report, "--", self.program, version]
        traced = subprocess.run(command, capture_output=True, text=True)
        if traced.returncode != 0:
            sys.exit(traced.stderr)
        return report

    def expect(self, base, new, blamed=None):
        command = [self.gpudiag, "compare", base, new, "--json", "-"]
        compared = subprocess.run(command, capture_output=True, text=True)
        result = json.loads(compared.stdout)["comparisons"][0]
        right = compared.returncode == (1 if blamed else 0)
        if blamed:
            right = right and result["causes"][0]["id"] in blamed
        self.mistakes += not right
        print("ok   " if right else "WRONG", base.stem, new.stem, result["summary"], flush=True)


def main(gpudiag, program=None, folder=None):
    skip_without_gpu()
    with tempfile.TemporaryDirectory() as scratch:
        program = program or compile_program("compare_steps", scratch)
        bench = Bench(gpudiag, program, Path(folder or scratch))
        base = bench.record("base", 0)
        for number in range(1, ROUNDS + 1):
            previous, base = base, bench.record("base", number)
            bench.expect(previous, base)
            version = sorted(SLOWER)[number % len(SLOWER)]
            bench.expect(base, bench.record(version, number), SLOWER[version])
        base = bench.record("host-bound", 0)
        for number in range(1, ROUNDS + 1):
            previous, base = base, bench.record("host-bound", number)
            bench.expect(previous, base)
    return 1 if bench.mistakes else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
