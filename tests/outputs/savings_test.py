"""Predictions and mean steps against what the recorded programs really measured."""

import json
import subprocess
import unittest

from support import FIXTURES, GPUDIAG

# What each program printed in its recording on an H100, in ms a step: as written, and with --fixed.
PRINTED = {
    "stream_barrier": (1.6025, 0.4224),
    "stream_counter": (1.546, 0.513),
    "serial_stages": (4.971, 2.872),
    "periodic_checkpoint": (24.607, 5.000),
    "periodic_evaluation": (9.559, 5.198),
    "periodic_snapshot": (2.4099, 0.5497),
    "growing_history": (7.343, 4.414),
    "growing_buffer": (1.131, 0.403),
    "logging_rank": (53.283, 12.942),
}


def report_of(name):
    command = [GPUDIAG, "analyze", "--json", "-", FIXTURES / f"programs/{name}.gpudiag"]
    return json.loads(subprocess.check_output(command))


class Savings(unittest.TestCase):
    def test_each_saving_is_within_15_points_and_each_step_within_15_percent(self):
        for name, (slow, fixed) in PRINTED.items():
            with self.subTest(name):
                report = report_of(name)
                predicted = report["findings"][0]["predicted_saving"]
                self.assertAlmostEqual(predicted, 1 - fixed / slow, delta=0.15)
                if report["iterations"]["unit"] == "step":
                    self.assertAlmostEqual(
                        report["iterations"]["mean_ns"] / slow / 1e6, 1, delta=0.15
                    )


if __name__ == "__main__":
    unittest.main()
