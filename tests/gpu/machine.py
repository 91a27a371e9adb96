"""What the GPU tests ask of the machine. ctest reports exit status 77 as skipped."""

import ctypes
import json
import shutil
import subprocess
import sys
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parent / "programs"


def skip(reason):
    print(f"Skipped: {reason}.")
    sys.exit(77)


def skip_without_gpu():
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        skip("there is no NVIDIA driver")
    count = ctypes.c_int()
    if driver.cuInit(0) != 0 or driver.cuDeviceGetCount(ctypes.byref(count)) or not count.value:
        skip("there is no GPU")


def compile_program(name, folder):
    """Builds programs/NAME.cu with line tables, and returns the executable."""
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if nvcc is None:
        skip("there is no nvcc")
    executable = Path(folder, name)
    flags = ["-std=c++20", "-O2", "-g", "-arch=native"]
    subprocess.run([nvcc, *flags, PROGRAMS / f"{name}.cu", "-o", executable], check=True)
    return executable


def report_of(gpudiag, trace):
    return json.loads(subprocess.check_output([gpudiag, "analyze", "--json", "-", trace]))


def alarms(report):
    return [finding for finding in report["findings"] if finding["severity"] != "info"]
