#!/usr/bin/env python3
"""harm_test.py GPUDIAG [OTHER_CUPTI]: the ways a traced program can end, under the real CUPTI."""

import importlib.util
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from machine import PROGRAMS, compile_program, skip_without_gpu

GPUDIAG = Path(sys.argv[1]).resolve()
OTHER_CUPTI = sys.argv[2:]
SLOW_KERNEL = "4000000"  # Steps; about 10 ms on a recent card.


def kernels(report):
    return sum(device["kernels"] for device in report["devices"])


class Harm(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)
        cls.launcher = compile_program("launcher", cls.folder)

    def trace(self, command, flags=(), gpudiag=GPUDIAG, meanwhile=None, **environment):
        path = self.folder / f"{self.id()}.json"
        with subprocess.Popen(
            [gpudiag, "trace", "--json", path, *flags, "--", *command],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, **environment},
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            if meanwhile:
                meanwhile(process)
            self.output = process.communicate()[0].decode()
        self.status = process.returncode
        return json.loads(path.read_text())

    def test_a_million_launches_lose_no_record(self):
        report = self.trace([self.launcher, "1000000", "1"])
        self.assertEqual((kernels(report), report["health"]["complete"]), (1_000_001, True))

    def test_a_sudden_end_loses_at_most_a_second_of_a_busy_gpu(self):
        for ending, status in (("exit", 7), ("abort", 134), ("kill", 137)):
            report = self.trace([self.launcher, "150", SLOW_KERNEL, ending])
            self.assertEqual((self.status, report["health"]["complete"]), (status, False))
            lost_ns = (151 - kernels(report)) * report["iterations"]["median_ns"]
            print(f"{ending}: lost {lost_ns / 1e6:.0f} ms")
            self.assertLess(lost_ns, 1e9)

    def test_ctrl_c_with_a_full_queue(self):
        def interrupt(process):
            time.sleep(3)
            os.killpg(process.pid, signal.SIGINT)

        report = self.trace([self.launcher, "100000", SLOW_KERNEL], meanwhile=interrupt)
        self.assertEqual((self.status, report["health"]["complete"]), (130, False))
        print(f"Ctrl-C after 3 s: kept {report['devices'][0]['busy_ns'] / 1e6:.0f} ms")
        self.assertGreater(kernels(report), 1)

    def test_a_size_limit_stops_the_recording_only(self):
        report = self.trace([self.launcher, "100000", "1"], ["--max-size", "0.5"])
        self.assertEqual((self.status, report["health"]["complete"]), (0, False))
        self.assertIn("us per launch", self.output)
        self.assertLess(kernels(report), 100_000)

    def test_the_program_runs_on_after_the_duration(self):
        command = [self.launcher, "250", SLOW_KERNEL, "return"]
        report = self.trace(command, ["--delay", "1", "--duration", "0.5"])
        self.assertEqual(self.status, 0)
        self.assertIn("us per launch", self.output)
        self.assertTrue(0 < kernels(report) < 250)

    def test_a_path_with_spaces_a_shell_and_another_preload(self):
        prefix = self.folder / "my tools"
        shutil.copytree(GPUDIAG.parent.parent / "lib/gpudiag", prefix / "lib/gpudiag")
        shutil.copytree(GPUDIAG.parent, prefix / "bin")
        command = ["sh", "-c", 'echo "$LD_PRELOAD"; "$0" 100 1', self.launcher]
        report = self.trace(command, gpudiag=prefix / "bin/gpudiag", LD_PRELOAD="libm.so.6")
        self.assertIn("libm.so.6", self.output)
        self.assertEqual(kernels(report), 101)
        self.assertNotIn("unsynced-timer", [entry["rule"] for entry in report["not_checked"]])

    @unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")
    def test_a_failure_leads_the_verdict_with_its_cuda_error(self):
        report = self.trace([sys.executable, PROGRAMS / "out_of_memory.py"])
        self.assertRegex(report["verdict"], "^The program failed.*status 1.*OUT_OF_MEMORY")

    @unittest.skipUnless(OTHER_CUPTI, "no other CUPTI was given")
    def test_another_cupti(self):
        report = self.trace([self.launcher, "2000", "1"], GPUDIAG_CUPTI=OTHER_CUPTI[0])
        self.assertEqual((kernels(report), report["iterations"]["launches"]), (2001, 1))

    @unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")
    def test_the_program_starts_its_own_profiler(self):
        report = self.trace([sys.executable, PROGRAMS / "own_profiler.py"])
        self.assertIn("finished", self.output)
        self.assertGreaterEqual(kernels(report), 100)
        self.assertIn("torch.profiler", " ".join(report["health"]["warnings"]))

    @unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")
    def test_a_forked_worker_loses_nothing(self):
        report = self.trace([sys.executable, PROGRAMS / "forked_worker.py"])
        self.assertEqual(
            (self.status, kernels(report), report["health"]["complete"]), (0, 51, True)
        )


if __name__ == "__main__":
    skip_without_gpu()
    unittest.main(argv=sys.argv[:1])
