#pragma once

// timer_pairs_test.cpp describes what a case expects.

#include <cstdio>

#include "driver.hpp"

inline void work(int launches) {
  for (int i = 0; i < launches; ++i) fake_launch();
}

inline void begin(const char* name, const char* spans) {
  std::printf("case %s %s\n", name, spans);
  std::fflush(stdout);
  fake_call(kFakeSync);
}

inline volatile double kept;

inline void keep(double value) { kept = value; }

struct Case {
  Case(const char* name, const char* spans, void (*run)()) {
    begin(name, spans);
    run();
  }
};

/// Runs as the program starts. Never inlined, as a benchmark's long function would not be.
#define CASE(name, spans)                            \
  [[gnu::noinline]] static void name();              \
  static const Case name##_case(#name, spans, name); \
  static void name()

/// Its expectation is in shared_cases.txt.
#define SHARED_CASE(name) CASE(name, "shared")
