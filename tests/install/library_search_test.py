"""An installation finds NVIDIA's wheels in its own environment, which nobody has activated."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import unittest
from pathlib import Path

from installed import BARE_ENVIRONMENT, ScratchTest, run

MAJOR = int(os.environ["CUDA_MAJOR"])
WHEELS = "lib/python3.12/site-packages/nvidia"
EXIT_MISSING_LIBRARY = 4


def place(source: str, destination: Path) -> Path:
    destination.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, destination))


class CuptiTest(ScratchTest):
    def test_cupti_comes_from_a_wheel_beside_gpudiag(self):
        prefix = self.install(self.scratch / "my env")
        place(os.environ["FAKE_DRIVER"], self.scratch / "driver/libcuda.so.1")
        place(os.environ["FAKE_NVML"], self.scratch / "driver/libnvidia-ml.so.1")
        environment = BARE_ENVIRONMENT | {"LD_DEBUG": "files", "TMPDIR": str(self.scratch)}
        environment["LD_LIBRARY_PATH"] = str(self.scratch / "driver")
        command = [prefix / "bin/gpudiag", "trace", "--json", self.scratch / "report.json", "--"]
        command += [os.environ["FAKE_TARGET"], "launch=2"]
        cupti = place(os.environ["FAKE_CUPTI"], prefix / WHEELS / f"cu13/lib/libcupti.so.{MAJOR}")
        ran = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        self.assertEqual(ran.returncode, 0, ran.stderr)
        self.assertIn(f"calling init: {cupti}", ran.stderr)
        report = json.loads((self.scratch / "report.json").read_text())
        self.assertEqual(report["devices"][0]["kernels"], 2)


class MathLibraryTest(ScratchTest):
    """With a made-up libexample, so that no real library of the machine takes part."""

    def setUp(self):
        super().setUp()
        self.prefix = self.scratch / "env [1]"
        finder = place(os.environ["FIND_LIBRARY"], self.prefix / "lib/gpudiag/gpudiag-probe")
        self.command = [finder, "example", str(MAJOR), "nvmlInit_v2"]

    def add_wheel(self, prefix: Path, major: int) -> str:
        library = prefix / WHEELS / f"example/lib/libexample.so.{major}"
        return str(place(os.environ["FAKE_NVML"], library))

    def test_a_wheel_beside_gpudiag(self):
        library = self.add_wheel(self.prefix, MAJOR)
        self.assertEqual(run(*self.command, env={}).strip(), library)

    def test_a_wheel_in_the_activated_environment(self):
        library = self.add_wheel(self.scratch / "other", MAJOR)
        found = run(*self.command, env={"VIRTUAL_ENV": str(self.scratch / "other")})
        self.assertEqual(found.strip(), library)

    def test_a_newer_release_serves_if_the_driver_runs_it(self):
        library = self.add_wheel(self.prefix, MAJOR + 1)
        found = run(*self.command, env={"DRIVER_VERSION": f"{MAJOR + 1}000"})
        self.assertEqual(found.strip(), library)

    def test_a_volta_card_gets_the_library_of_cuda_12_under_a_later_driver(self):
        self.add_wheel(self.prefix, MAJOR + 1)
        environment = {"DRIVER_VERSION": f"{MAJOR + 1}000", "CARD": "70"}
        ran = subprocess.run(self.command, env=environment, capture_output=True, text=True)
        self.assertEqual(ran.returncode, EXIT_MISSING_LIBRARY)
        library = self.add_wheel(self.prefix, 12)
        self.assertEqual(run(*self.command, env=environment).strip(), library)

    def test_without_a_usable_library_the_variant_is_skipped_with_a_remedy(self):
        self.add_wheel(self.prefix, MAJOR + 1)
        environment = {"DRIVER_VERSION": f"{MAJOR}000"}
        ran = subprocess.run(self.command, env=environment, capture_output=True, text=True)
        self.assertEqual(ran.returncode, EXIT_MISSING_LIBRARY)
        self.assertIn(f"needs libexample.so.{MAJOR}; pip install nvidia-example", ran.stdout)


if __name__ == "__main__":
    unittest.main()
