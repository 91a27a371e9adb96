"""Runs each case as it is defined. timer_pairs_test.cpp describes what a case expects."""

import ctypes
import sys

driver = ctypes.CDLL("libcuda.so.1")
SYNCHRONIZE = 2


def work(launches):
    for _ in range(launches):
        driver.fake_launch()


def begin(name, spans, before_3_11=None):
    """Older interpreters give no column, so they cannot tell two reads on one line apart."""
    print(
        "case",
        name,
        spans if before_3_11 is None or sys.version_info >= (3, 11) else before_3_11,
        flush=True,
    )
    driver.fake_call(SYNCHRONIZE)


def case(spans, before_3_11=None):
    def run(function):
        begin(function.__name__, spans, before_3_11)
        function()

    return run


shared_case = case("shared")  # Its expectation is in shared_cases.txt.


def keep(*values):
    return len(values)
