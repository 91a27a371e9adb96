#!/usr/bin/env python3
"""Checks --counters on a real GPU. Usage: counters_test.py GPUDIAG

Exits 77 without a GPU or nvcc, or where the driver does not offer counters.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from machine import compile_program, skip, skip_without_gpu

NOT_OFFERED = ("administrators", "does not offer", "CUDA 12.6 or later")


def report_of(gpudiag, folder, command, *arguments):
    file = folder / "report.json"
    ended = subprocess.run(
        [gpudiag, command, "--json", file, *arguments], capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stderr
    return json.loads(file.read_text()), ended.stdout


def strided_findings(report):
    for warning in report["health"]["warnings"]:
        if any(words in warning for words in NOT_OFFERED):
            skip(warning)
        assert "counters" not in warning, warning
    assert all(entry["rule"] != "strided-access" for entry in report["not_checked"])
    return [finding for finding in report["findings"] if finding["rule"] == "strided-access"]


def check_scenario(gpudiag, folder):
    run, _ = report_of(gpudiag, folder, "run", "strided", "--counters", "--iterations", "40")
    view, contiguous = run["scenarios"][0]["variants"]
    (finding,) = strided_findings(view["report"])
    assert finding["severity"] == "warning", finding
    assert finding["evidence"]["basis"] == "hardware-counters", finding
    # Each thread reads one float of a sector, and the stores fill theirs.
    assert round(finding["evidence"]["load_bytes_per_sector"]) == 4, finding
    assert round(finding["evidence"]["store_bytes_per_sector"]) == 32, finding
    assert strided_findings(contiguous["report"]) == []

    (sweep,) = [series for series in view["series"] if series["id"] == "sectors-per-request"]
    assert sweep["x"] == [1, 2, 4, 8, 16, 32], sweep
    # A warp's 32 floats fill 4 sectors, and cannot touch more than one each.
    assert [round(y) for y in sweep["y"]] == [min(4 * x, 32) for x in sweep["x"]], sweep
    print(f"sectors per request in the sweep: {sweep['y']}", flush=True)


def check_plain_program(gpudiag, folder):
    program, saved = compile_program("counted_kernels", folder), folder / "saved.gpudiag"

    def findings_for(kind):
        report, output = report_of(
            gpudiag, folder, "trace", "--counters", "-o", saved, "--", program, kind
        )
        assert output == "40\n", f"the output of one run was expected, not {output!r}"
        findings = strided_findings(report)
        print(f"{kind}: {[finding['observation'] for finding in findings]}", flush=True)
        return findings

    for kind in ("coalesced", "vectorised", "broadcast", "fields"):
        assert (findings := findings_for(kind)) == [], (kind, findings)
    for kind, direction in (("strided", "load"), ("scattered", "store")):
        (finding,) = findings_for(kind)
        assert finding["severity"] == "warning", finding
        assert finding["evidence"][f"{direction}_sectors_per_request"] > 16, finding
        assert finding["evidence"]["dram_bytes_per_second"] > 0, finding
        (again,) = strided_findings(report_of(gpudiag, folder, "analyze", saved)[0])
        assert again["evidence"] == finding["evidence"], again


def main():
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    skip_without_gpu()
    with tempfile.TemporaryDirectory() as scratch:
        check_scenario(sys.argv[1], Path(scratch))
        check_plain_program(sys.argv[1], Path(scratch))
    print("passed")


if __name__ == "__main__":
    main()
