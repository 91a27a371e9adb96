#!/usr/bin/env python3
"""Analyzes a generated trace and one a tenth its size. Exits 1 on a miss.

pytorch   1 GB of PyTorch profiler JSON, against 100 MB
own       gpudiag's own trace of 10 million events, against 1 million; needs the generator
          that `cmake --build build --target generate_trace` puts beside gpudiag.
          --kernels-per-step 1 gives the most iterations, and so needs the most memory
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from analyze_runs import analyze, kernels_in, run_in_turn, within
from generate_pytorch_trace import write_trace

MAX_TIME_RATIO = 12
LARGE_SIZE = {"pytorch": 1_000_000_000, "own": 10_000_000}  # Bytes, and events.
MAX_PEAK_MB = {"pytorch": 400, "own": 1000}
MAX_BYTES_PER_EVENT = 16


def generate(args: argparse.Namespace, path: Path, size: int) -> int:
    """Writes the trace and returns how many kernels it has."""
    if args.kind == "pytorch":
        return write_trace(path, size)
    generator = args.gpudiag.resolve().with_name("generate_trace")
    if not generator.exists():
        raise SystemExit(f"{generator} is missing: build the target generate_trace")
    return int(subprocess.check_output([generator, str(size), path, str(args.kernels_per_step)]))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("gpudiag", type=Path)
    parser.add_argument("kind", choices=LARGE_SIZE)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--kernels-per-step", type=int, default=500)
    args = parser.parse_args()
    size = LARGE_SIZE[args.kind]

    with tempfile.TemporaryDirectory() as scratch:
        small_trace, large_trace, report = (Path(scratch, n) for n in ("small", "large", "report"))
        generate(args, small_trace, size // 10)
        kernels = generate(args, large_trace, size)
        large_bytes = large_trace.stat().st_size
        small = analyze("a tenth", args.gpudiag, small_trace, report)
        large = analyze(f"{large_bytes / 1e6:,.0f} MB", args.gpudiag, large_trace, report)
        run_in_turn([small, large], args.repeats)
        if kernels_in(report) != kernels:
            raise SystemExit(f"the report has {kernels_in(report)} kernels, not {kernels}")

    results = [
        within("time, against a tenth", large.median / small.median, MAX_TIME_RATIO),
        within("peak memory, MB", large.peak_bytes / 1e6, MAX_PEAK_MB[args.kind]),
    ]
    if args.kind == "own":
        results.append(within("bytes per event on disk", large_bytes / size, MAX_BYTES_PER_EVENT))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
