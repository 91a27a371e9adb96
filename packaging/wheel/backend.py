"""scikit-build-core, with NVIDIA's compiler wheels on a machine that has no usable toolkit."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from importlib import import_module, metadata
from pathlib import Path
from typing import Any, Optional

Settings = Optional[dict[str, Any]]

scikit_build = import_module("scikit_build_core.build")
build_sdist = scikit_build.build_sdist
get_requires_for_build_sdist = scikit_build.get_requires_for_build_sdist
prepare_metadata_for_build_wheel = scikit_build.prepare_metadata_for_build_wheel

OLDEST_TOOLKIT = (12, 4)
# CUDA 13 is the first release whose wheels hold the whole compiler.
TOOLKIT_WHEELS = [
    f"nvidia-{name}==13.0.*"
    for name in ("cuda-nvcc", "cuda-crt", "nvvm", "cuda-runtime", "cuda-cccl", "cuda-cupti", "nvtx")
]
# What code from that compiler needs. Driver 580 shows CUDA 13.0 on Pascal and Volta too.
OLDEST_DRIVER = 580
OLDEST_CARD = (7, 5)
COMPILER_SETTING = "cmake.define.CMAKE_CUDA_COMPILER"
SCENARIOS_SETTING = "cmake.define.GPUDIAG_SCENARIOS"


def has_toolkit() -> bool:
    """Looks where third_party/Cuda.cmake does."""
    roots = [os.environ[name] for name in ("CUDA_HOME", "CUDA_PATH") if os.environ.get(name)]
    folders = [f"{root}/bin" for root in roots] + [*os.get_exec_path(), "/usr/local/cuda/bin"]
    nvcc = shutil.which("nvcc", path=os.pathsep.join(folders))
    if nvcc is None:
        return False
    banner = subprocess.run([nvcc, "--version"], capture_output=True, text=True, check=False).stdout
    release = re.search(r"release (\d+)\.(\d+)", banner)
    if release is None or (int(release[1]), int(release[2])) < OLDEST_TOOLKIT:
        return False
    root = Path(nvcc).resolve().parent.parent
    includes = ("include", "targets/*/include", "extras/CUPTI/include")
    return any(any(root.glob(f"{folder}/cupti.h")) for folder in includes)


def needs_cuda_12() -> bool:
    """Whether this machine has cards, and none can run code from CUDA 13."""
    if shutil.which("nvidia-smi") is None:
        return False
    query = ["nvidia-smi", "--query-gpu=driver_version,compute_cap", "--format=csv,noheader"]
    try:
        listing = subprocess.check_output(query, text=True, timeout=30)
    except (OSError, subprocess.SubprocessError):
        return False
    cards = re.findall(r"^(\d+)\.[\d.]+, (\d+)\.(\d+)$", listing, re.M)
    return bool(cards) and all(
        int(driver) < OLDEST_DRIVER or (int(major), int(minor)) < OLDEST_CARD
        for driver, major, minor in cards
    )


def needs_toolkit_wheels(settings: dict[str, Any]) -> bool:
    without_cuda = settings.get("cmake.define.GPUDIAG_CUDA", "").upper() in ("OFF", "FALSE", "0")
    return not (without_cuda or COMPILER_SETTING in settings or has_toolkit())


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    requirements = list(scikit_build.get_requires_for_build_wheel(config_settings))
    return requirements + (TOOLKIT_WHEELS if needs_toolkit_wheels(config_settings or {}) else [])


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    settings = dict(config_settings or {})
    if needs_toolkit_wheels(settings):
        # The capture takes only headers from the toolkit, so it works on such a machine too.
        if SCENARIOS_SETTING not in settings and needs_cuda_12():
            settings[SCENARIOS_SETTING] = "OFF"
            print(
                "gpudiag: this card or driver needs CUDA 12, and pip has only the compiler of "
                "CUDA 13. `trace` will work. For live scenarios, install the release wheel.",
                file=sys.stderr,
            )
        # There is none where pip was told not to install the build's requirements.
        for wheel in metadata.distributions(name="nvidia-cuda-nvcc"):
            settings.setdefault(COMPILER_SETTING, str(wheel.locate_file("nvidia/cu13/bin/nvcc")))
    return str(scikit_build.build_wheel(wheel_directory, settings, metadata_directory))
