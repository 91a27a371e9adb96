"""What pip fetches for gpudiag suits the machine's driver and card."""

import contextlib
import io
import os
import re
import runpy
import sys
import unittest
from unittest import mock

from installed import SOURCE, ScratchTest


class ExtrasTest(unittest.TestCase):
    def cupti_of(self, extra):
        project = (SOURCE / "pyproject.toml").read_text()
        (requirement,) = re.findall(rf'^{extra} = .*"(nvidia-cuda-cupti[^"]*)"', project, re.M)
        return requirement

    def test_the_cupti_of_cu13_is_no_newer_than_any_driver_for_cuda_13(self):
        self.assertEqual(self.cupti_of("cu13"), "nvidia-cuda-cupti==13.0.*")

    def test_the_guide_names_the_one_release_of_cupti_that_each_extra_installs(self):
        guide = (SOURCE / "docs/install.md").read_text()
        for extra in ("cu12", "cu13"):
            (release,) = re.findall(rf"==({extra[2:]}\.\d+)\.\*$", self.cupti_of(extra))
            self.assertRegex(guide, rf"\| `{extra}` \| {release} \|")

    def test_the_guide_sends_pascal_and_volta_to_cu12(self):
        guide = (SOURCE / "docs/install.md").read_text()
        self.assertRegex(guide, r"\| `cu12` \|.*Pascal or Volta")


class BuildWithoutToolkitTest(ScratchTest):
    """pip then fetches the compiler of CUDA 13."""

    def build(self, nvidia_smi, settings=None):
        """Whether the scenarios are compiled, on a machine with this script as its nvidia-smi."""
        if nvidia_smi is not None:
            (self.scratch / "nvidia-smi").write_text(f"#!/bin/sh\n{nvidia_smi}\n")
            (self.scratch / "nvidia-smi").chmod(0o755)
        builder = mock.Mock()
        with mock.patch.dict(sys.modules, {"scikit_build_core.build": builder}):
            build_wheel = runpy.run_path(str(SOURCE / "packaging/wheel/backend.py"))["build_wheel"]
        build_wheel.__globals__["has_toolkit"] = lambda: False
        self.messages = io.StringIO()
        path = mock.patch.dict(os.environ, PATH=str(self.scratch))
        with path, contextlib.redirect_stderr(self.messages):
            build_wheel("dist", settings)
        return builder.build_wheel.call_args.args[1].get("cmake.define.GPUDIAG_SCENARIOS") != "OFF"

    def test_volta_gets_no_scenarios_although_its_driver_shows_cuda_13(self):
        self.assertFalse(self.build("echo '580.65.06, 7.0'"))
        self.assertIn("install the release wheel", self.messages.getvalue())

    def test_a_driver_for_cuda_12_gets_none(self):
        self.assertFalse(self.build("echo '570.124.06, 9.0'"))

    def test_one_card_that_can_run_them_is_enough(self):
        self.assertTrue(self.build("echo '580.65.06, 6.1'; echo '580.65.06, 12.0'"))
        self.assertEqual(self.messages.getvalue(), "")

    def test_a_machine_without_a_working_card_builds_them_for_others(self):
        self.assertTrue(self.build(None))
        self.assertTrue(self.build("echo 'No devices were found'; exit 6"))

    def test_the_user_can_insist(self):
        insist = {"cmake.define.GPUDIAG_SCENARIOS": "ON"}
        self.assertTrue(self.build("echo '580.65.06, 7.0'", insist))


if __name__ == "__main__":
    unittest.main()
