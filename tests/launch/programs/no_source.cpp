// Built without debug information, where only the order of the reads hints at a timer.

#include "timer_tools.hpp"

// Keeps the compiler from unrolling the loops, which makes one read look like several.
static volatile int passes = 2;

CASE(plain_timer, "1? 1?") {
  for (int i = 0; i < passes; ++i) {
    const auto start = Clock::now();
    work(1);
    keep((Clock::now() - start).count());
    work(8);
  }
}

CASE(deadline, "unpaired") {
  for (int i = 0; i < passes && cpu_second() > 0; ++i) work(1);
}

int main() {}
