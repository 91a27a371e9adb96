#!/usr/bin/env python3
"""Measures what tracing adds to a program's step, beside Nsight Systems if it is given.

    tracer_overhead.py GPUDIAG [--nsys NSYS] [--runs N] -- PROGRAM [ARGUMENT...]

The program prints its time as "X ms per step" or "X us per launch". Each round runs every
contender once, in a shuffled order. Runs never overlap: a waiting tracer still polls the card.
"""

from __future__ import annotations

import argparse
import random
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from analyze_runs import kernels_in

FIGURE = re.compile(r"([\d.]+) (ms per step|us per launch)")
RESAMPLES = 2000

Times = dict[str, list[float]]


def prefix_of(contender: str, options: argparse.Namespace, output: Path) -> list[str]:
    if contender == "gpudiag":
        return [options.gpudiag, "trace", "--json", str(output), "--"]
    if contender == "nsys":
        return [options.nsys, "profile", "-t", "cuda,nvtx", "-s", "none", "-o", str(output)]
    return []


def recorded(contender: str, output: Path) -> bool:
    """A tracer that failed to attach would look like the lightest of all."""
    if contender == "gpudiag":
        return output.exists() and kernels_in(output) > 0
    return contender != "nsys" or output.with_suffix(".nsys-rep").exists()


def run_once(contender: str, options: argparse.Namespace) -> re.Match[str]:
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "output")
        command = [*prefix_of(contender, options, output), *options.program]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        figure = FIGURE.search(run.stdout)
        if figure is None:
            sys.exit(f"A run ({contender}) printed no time:\n{run.stdout}{run.stderr}")
        if not recorded(contender, output):
            sys.exit(f"A run ({contender}) recorded nothing:\n{run.stderr}")
    return figure


def measure(options: argparse.Namespace) -> tuple[Times, str]:
    contenders = ["untraced", "gpudiag", *(["nsys"] if options.nsys else [])]
    times: Times = {name: [] for name in contenders}
    unit = ""
    for done in range(options.runs):
        for name in random.sample(contenders, len(contenders)):
            figure = run_once(name, options)
            times[name].append(float(figure[1]))
            unit = figure[2]
        latest = ", ".join(f"{name} {runs[-1]}" for name, runs in times.items())
        print(f"round {done + 1}: {latest}", flush=True)
    return times, unit


def share_of_peer(times: Times) -> float:
    untraced, ours, peer = (statistics.median(times[n]) for n in ("untraced", "gpudiag", "nsys"))
    return (ours - untraced) / (peer - untraced) if peer > untraced else float("inf")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("gpudiag")
    parser.add_argument("--nsys")
    parser.add_argument("--runs", type=int, default=15)
    parser.add_argument("program", nargs="+")
    options = parser.parse_args()
    times, unit = measure(options)
    untraced = statistics.median(times["untraced"])
    for name, values in times.items():
        median = statistics.median(values)
        print(
            f"{name:9} {median:8.3f} {unit}, from {min(values):.3f} to {max(values):.3f}: "
            f"{median / untraced - 1:+.1%}"
        )
    if options.nsys:
        shares = sorted(
            share_of_peer({name: random.choices(runs, k=len(runs)) for name, runs in times.items()})
            for _ in range(RESAMPLES)
        )
        print(
            f"gpudiag adds {share_of_peer(times):.2f} of what Nsight Systems adds "
            f"(90% of resamples: {shares[RESAMPLES // 20]:.2f} to {shares[-RESAMPLES // 20]:.2f})"
        )


if __name__ == "__main__":
    main()
