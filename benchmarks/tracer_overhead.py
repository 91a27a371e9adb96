#!/usr/bin/env python3
"""Measures what tracing adds to a program's step, beside Nsight Systems if it is given.

    tracer_overhead.py GPUDIAG [--nsys NSYS] [--runs N] [--pin CPU] -- PROGRAM [ARGUMENT...]

The program prints its time as "X ms per step" or "X us per launch". A .py file is a PyTorch
program and runs under this Python; --pin keeps its threads, but no tracer's, on one core. The
contenders run in a shuffled order, one at a time.
"""

from __future__ import annotations

import argparse
import fcntl
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from analyze_runs import kernels_in

FIGURE = re.compile(r"([\d.]+) (ms per step|us per launch)")
RUNS_AT_ONCE = 5  # Of each contender. Every waiting process holds memory.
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


def start(command: list[str]) -> subprocess.Popen[str]:
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)


def in_turns(commands: list[list[str]], options: argparse.Namespace, folder: Path) -> list[str]:
    cpu = "any" if options.pin is None else str(options.pin)
    waiter = [sys.executable, str(Path(__file__).with_name("tracer_turn.py")), str(folder), cpu]
    gates = {name: (folder / name).open("w") for name in ("start", "end")}
    for gate in gates.values():
        fcntl.flock(gate, fcntl.LOCK_EX)
    processes = [start([*command, *waiter, *options.program]) for command in commands]
    for name, gate in gates.items():
        while len(list(folder.glob(f"{name}.*"))) < sum(each.poll() is None for each in processes):
            time.sleep(0.1)
        gate.close()
    return [process.communicate()[0] for process in processes]


def run_batch(order: list[str], options: argparse.Namespace) -> list[re.Match[str]]:
    figures = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        commands = [prefix_of(name, options, folder / str(i)) for i, name in enumerate(order)]
        if options.program[0].endswith(".py"):
            outputs = in_turns(commands, options, folder)
        else:
            outputs = [start([*command, *options.program]).communicate()[0] for command in commands]
        for i, (name, output) in enumerate(zip(order, outputs)):
            found = FIGURE.search(output)
            if found is None:
                sys.exit(f"A run ({name}) printed no time: {output!r}")
            if not recorded(name, folder / str(i)):
                sys.exit(f"A run ({name}) recorded nothing: {output!r}")
            figures.append(found)
    return figures


def measure(options: argparse.Namespace) -> tuple[Times, str]:
    contenders = ["untraced", "gpudiag", *(["nsys"] if options.nsys else [])]
    times: Times = {name: [] for name in contenders}
    unit = ""
    for done in range(0, options.runs, RUNS_AT_ONCE):
        order = contenders * min(RUNS_AT_ONCE, options.runs - done)
        random.shuffle(order)
        for name, figure in zip(order, run_batch(order, options)):
            times[name].append(float(figure[1]))
            unit = figure[2]
    return times, unit


def share_of_peer(times: Times) -> float:
    untraced, ours, peer = (statistics.median(times[n]) for n in ("untraced", "gpudiag", "nsys"))
    return (ours - untraced) / (peer - untraced) if peer > untraced else float("inf")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("gpudiag")
    parser.add_argument("--nsys")
    parser.add_argument("--runs", type=int, default=15)
    parser.add_argument("--pin", type=int)
    parser.add_argument("program", nargs="+")
    options = parser.parse_args()
    if options.pin is not None and not options.program[0].endswith(".py"):
        parser.error("--pin needs a PyTorch program")
    times, unit = measure(options)
    untraced = statistics.median(times["untraced"])
    for name, values in times.items():
        median = statistics.median(values)
        print(
            f"{name:9} {median:8.3f} {unit}, from {min(values):.3f} to {max(values):.3f}: "
            f"{median / untraced - 1:+.1%}"
        )
        print(f"{'':9} runs:", *values)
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
