// Adds counters to the fake CUPTI that it links. FAKE_NO_PERMISSION withholds them, and
// FAKE_CUPTI_VERSION sets its API version.

#include <stdlib.h>

enum { kInsufficientPrivileges = 35 };

int cuptiProfilerInitialize() { return 0; }

int cuptiProfilerGetCounterAvailability() {
  return getenv("FAKE_NO_PERMISSION") != NULL ? kInsufficientPrivileges : 0;
}

int cuptiGetVersion(unsigned* version) {
  const char* chosen = getenv("FAKE_CUPTI_VERSION");
  *version = chosen != NULL ? (unsigned)strtoul(chosen, NULL, 10) : 130001;
  return 0;
}
