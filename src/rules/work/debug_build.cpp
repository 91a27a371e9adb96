#include "rules/work/debug_build.hpp"

#include "analysis/timeline/work_name.hpp"
#include "knowledge/idioms.hpp"
#include "report/kernels.hpp"
#include "rules/work/slow_kernels.hpp"

namespace gpudiag::checks {
namespace {

constexpr Advice kFix{
    .cuda =
        "Build without -G, which the Debug configurations of IDEs add; -lineinfo keeps the "
        "source lines at no cost.",
    .pytorch =
        "Build the extension without -G in its nvcc flags; -lineinfo keeps the source lines "
        "at no cost.",
    .cupy = "Drop -G from the kernel's options, and unset CUPY_CUDA_COMPILE_WITH_DEBUG."};
constexpr std::string_view kFixInNumba =
    "Drop debug=True and opt=False from @cuda.jit, which are Numba's -G; lineinfo=True keeps the "
    "source lines at no cost.";

// A debug build runs up to a hundred times as long.
constexpr double kLeastShareLeft = 0.01;

}  // namespace

Findings check_debug_build(const Context& context) {
  SlowKernels slow(context);
  for (const KernelGroup& group : context.kernels.all()) {
    if (group.code != nullptr && group.code->build == Build::Debug)
      slow.add(group, kLeastShareLeft);
  }
  if (slow.empty()) return {};
  const KernelGroup& worst = slow.worst();
  // It explains whatever else is wrong inside these kernels.
  return slow.conclude(
      {.title = "The kernels are a debug build",
       .observation = fmt::format("Kernels compiled with -G take {} of the time, most of all {}.",
                                  slow.share(), as_code(plain_name(context.trace, worst))),
       .explanation =
           "-G turns off all optimization of device code, whatever -O says. A kernel then runs "
           "between two and a hundred times longer.",
       .fix =
           std::string(is_in_numba_launch(context.trace, worst.stack) ? kFixInNumba
                                                                      : context.in_framework(kFix)),
       .evidence = {{"switch", "device-debug"}},
       .saving_is_bound = true},
      Depth::Root);
}

}  // namespace gpudiag::checks
