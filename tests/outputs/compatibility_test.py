"""What the first release wrote is still read, and what it reported is still reported."""

import json
import unittest

from support import FIXTURES, CommandTest

OLD = FIXTURES / "format-1"
TRACES = ("counters", "ranks", "timer", "whole_graphs")


def fields_of(value, path=""):
    """Each path in a document with the type found there. The items of a list share one path."""
    yield path, type(value)
    if isinstance(value, dict):
        for key, child in value.items():
            yield from fields_of(child, f"{path}.{key}")
    elif isinstance(value, list):
        for child in value:
            yield from fields_of(child, f"{path}[]")


def lost_fields(old, new):
    """A null tells no type, so such a field only has to be there."""
    present = set(fields_of(new))
    paths = {path for path, _ in present}
    return sorted(
        f"{path}: {kind.__name__}"
        for path, kind in set(fields_of(old)) - present
        if kind is not type(None) or path not in paths
    )


def old_report(name):
    return json.loads((OLD / f"{name}.json").read_text())


class CompatibilityTest(CommandTest):
    def test_a_missing_or_retyped_field_is_noticed(self):
        old = {"a": [{"b": 1, "c": None}], "d": "text"}
        self.assertEqual(lost_fields(old, {"a": [{"b": 2, "c": 3}], "d": "", "e": 0}), [])
        self.assertEqual(
            lost_fields(old, {"a": [{"b": 1.5}], "d": ""}), [".a[].b: int", ".a[].c: NoneType"]
        )

    def test_reports_keep_their_fields(self):
        # Taken together, so that one trace's diagnosis is free to improve.
        new = [self.json_of("analyze", OLD / f"{name}.gpudiag") for name in TRACES]
        self.assertEqual(lost_fields([old_report(name) for name in TRACES], new), [])

    def test_a_run_keeps_its_fields(self):
        lost = lost_fields(old_report("run"), self.json_of("run", "strided", "--recorded"))
        # Which evidence there is depends on the recordings, which are made anew.
        self.assertEqual([field for field in lost if ".evidence." not in field], [])

    def test_a_comparison_keeps_its_fields(self):
        sides = OLD / "compare_base.json", OLD / "compare_slower.json"
        new = self.json_of("compare", *sides, status=1)
        self.assertEqual(lost_fields(old_report("compare"), new), [])

    def test_an_old_report_is_the_base_of_a_new_one(self):
        for name in TRACES:
            with self.subTest(name):
                new = self.write("new.json", self.json_of("analyze", OLD / f"{name}.gpudiag"))
                (result,) = self.json_of("compare", OLD / f"{name}.json", new)["comparisons"]
                self.assertIn(result["verdict"], ("within-limit", "cannot-tell"))

    def test_an_old_run_is_the_base_of_a_new_one(self):
        new = self.write("new.json", self.json_of("run", "strided", "--recorded"))
        results = self.json_of("compare", OLD / "run.json", new, status=None)["comparisons"]
        self.assertEqual(len(results), len(old_report("run")["scenarios"][0]["variants"]))


if __name__ == "__main__":
    unittest.main()
