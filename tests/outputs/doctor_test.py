"""`gpudiag doctor` with the real capture library, over a fake driver, CUPTI and NVML."""

import json
import os
import shutil
import unittest

from support import GPUDIAG, CommandTest, flowing

CANNOT_RECORD = 3


class DoctorTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.environment.pop("CUDA_VISIBLE_DEVICES", None)
        self.environment["LD_LIBRARY_PATH"] = os.environ["FAKES"]
        self.environment["GPUDIAG_CUPTI"] = os.environ["COUNTING_CUPTI"]

    def only_problem(self, *arguments, status=0, executable=GPUDIAG, **variables):
        self.environment.update(variables)
        checkup = self.json_of("doctor", *arguments, status=status, executable=executable)
        self.assertEqual(checkup["ready"], status == 0)
        problems = [check for check in checkup["checks"] if check["remedy"]]
        self.assertEqual(len(problems), 1, problems)
        return problems[0]["id"], problems[0]["summary"] + " " + problems[0]["remedy"]

    def expect(self, check, words, *arguments, **options):
        found, text = self.only_problem(*arguments, **options)
        self.assertEqual(found, check)
        self.assertIn(words, text)

    def test_a_healthy_machine(self):
        checks = {check["id"]: check for check in self.json_of("doctor")["checks"]}
        self.assertEqual([check["status"] for check in checks.values()], ["ok"] * 8, checks)
        self.assertEqual(checks["driver"]["details"]["version"], "580.1")
        self.assertEqual(checks["gpu"]["details"]["name"], "Fake card 0")
        self.assertEqual(checks["cupti"]["details"]["path"], os.environ["COUNTING_CUPTI"])
        self.assertEqual(checks["capture"]["details"]["kernel_ns"], 100)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_json_alone_goes_to_standard_output_and_text_shows_the_remedy(self):
        self.assertTrue(json.loads(self.gpudiag("doctor", "--json").stdout)["ready"])
        self.assertIn("fix: Their work", flowing(self.gpudiag("doctor", "--device", "1").stdout))

    def test_a_pascal_card_can_be_traced_with_the_cupti_of_cuda_12(self):
        self.environment.update(FAKE_CARD_MAJOR="6", FAKE_CUPTI_VERSION="26")
        checks = {check["id"]: check["status"] for check in self.json_of("doctor")["checks"]}
        self.assertEqual((checks["gpu"], checks["capture"]), ("ok", "ok"))

    def test_a_hidden_card(self):
        self.expect(
            "gpu",
            "CUDA_VISIBLE_DEVICES is '-1'",
            status=CANNOT_RECORD,
            FAKE_cuInit="100",
            CUDA_VISIBLE_DEVICES="-1",
        )

    def test_a_driver_that_does_not_match_its_module(self):
        self.expect("gpu", "Reboot", status=CANNOT_RECORD, FAKE_cuInit="803")

    def test_a_driver_that_crashes(self):
        self.expect("gpu", "status 137", status=CANNOT_RECORD, FAKE_CRASH="1")

    def test_a_card_that_gives_no_context(self):
        self.expect(
            "gpu", "ran no kernel", status=CANNOT_RECORD, FAKE_cuDevicePrimaryCtxRetain="46"
        )

    def test_a_missing_cupti(self):
        self.expect(
            "cupti", "absent.so", status=CANNOT_RECORD, GPUDIAG_CUPTI=str(self.folder / "absent.so")
        )

    def test_a_kernel_that_is_not_recorded(self):
        self.expect("capture", "not recorded", status=CANNOT_RECORD, FAKE_UNSEEN_LAUNCH="1")

    def test_a_build_without_the_capture_library(self):
        (self.folder / "bin").mkdir()
        alone = shutil.copy(GPUDIAG, self.folder / "bin")
        self.expect("capture", "built with CUDA", status=CANNOT_RECORD, executable=alone)

    def test_counters_without_permission(self):
        self.expect("counters", "NVreg_RestrictProfilingToAdminUsers", FAKE_NO_PERMISSION="1")

    def test_a_cupti_without_counters(self):
        self.expect("counters", "no such function", GPUDIAG_CUPTI=os.environ["FAKE_CUPTI"])

    def test_a_cupti_too_old_for_counters(self):
        self.expect("counters", "12.6", FAKE_CUPTI_VERSION="22")

    def test_an_nvml_that_does_not_start(self):
        self.expect("nvml", "version differs", FAKE_nvmlInit="18")

    def test_mig(self):
        self.expect("mig", "slice", FAKE_MIG="1")

    def test_another_process_on_the_chosen_card(self):
        self.expect("processes", "pid 4242 with 2.00 GB", "--device", "1")

    def test_a_busy_card_whose_processes_are_hidden(self):
        self.expect("processes", "80% busy", FAKE_BUSY="80")


if __name__ == "__main__":
    unittest.main()
