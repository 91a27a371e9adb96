// The driver calls of `gpudiag doctor`. The variable FAKE_<function> makes one fail with that code.

#include <signal.h>
#include <stdlib.h>
#include <string.h>

void fake_start_cuda(void);
void fake_launch(void);

static int result_of(const char* variable) {
  const char* code = getenv(variable);
  return code != NULL ? (int)strtol(code, NULL, 10) : 0;
}

int cuInit(unsigned flags) {
  if (getenv("FAKE_CRASH") != NULL) raise(SIGKILL);
  fake_start_cuda();
  return flags != 0 ? 1 : result_of("FAKE_cuInit");
}

int cuLaunchKernel() {
  if (getenv("FAKE_UNSEEN_LAUNCH") == NULL) fake_launch();
  return 0;
}

// PTX runs only on a card that is at least as new as its target.
int cuModuleLoadData(void** module, const char* ptx) {
  const int no_binary_for_gpu = 209;
  const long target = strtol(strstr(ptx, "sm_") + strlen("sm_"), NULL, 10);
  const long major = result_of("FAKE_CARD_MAJOR");
  *module = NULL;
  return major > 0 && target > 10 * major ? no_binary_for_gpu : 0;
}

int cuDevicePrimaryCtxRetain() { return result_of("FAKE_cuDevicePrimaryCtxRetain"); }
int cuCtxSetCurrent() { return 0; }

int cuModuleGetFunction() { return 0; }
int cuCtxSynchronize() { return 0; }
