// How quantities, symbols, paths and calls are named and classified.

#include <doctest/doctest.h>

#include <cmath>
#include <utility>

#include "trace/call_kind.hpp"
#include "trace/cuda_glue.hpp"
#include "trace/demangle.hpp"
#include "trace/units.hpp"
#include "trace/user_code.hpp"

namespace gpudiag {
namespace {

template <class Input, class Output = std::string_view>
using Cases = std::initializer_list<std::pair<Input, Output>>;

TEST_CASE("only a function with the kernel's name is the wrapper of its launch") {
  CHECK(is_launch_wrapper("render", "__device_stub__Z6renderPif"));
  CHECK(is_launch_wrapper("image::render", "__device_stub__ZN5image6renderEPif"));
  CHECK(is_launch_wrapper("transpose<0>", "__wrapper__device_stub_transpose<0>"));
  CHECK_FALSE(is_launch_wrapper("operator()", "__device_stub__Z6renderPif"));
  CHECK_FALSE(is_launch_wrapper("main", "__device_stub__Z11domain_stepPf"));
  CHECK_FALSE(is_launch_wrapper("", "__device_stub__Z5mix_0Pf"));
}

TEST_CASE("quantities have three digits, and change unit before they would round to 1000") {
  for (const auto& [actual, expected] :
       Cases<std::string>{{format_time(0), "0 ns"},
                          {format_time(999), "999 ns"},
                          {format_time(9'996), "10.0 us"},
                          {format_time(999'499), "999 us"},
                          {format_time(999'500), "1.00 ms"},
                          {format_time(-7'650'000), "-7.65 ms"},
                          {format_time(3600 * kSecond), "3,600 s"},
                          {format_time(INT64_MIN), "-9,223,372,037 s"},
                          {format_bytes(999), "999 B"},
                          {format_bytes(77'100'000), "77.1 MB"},
                          {format_bytes(999.6e6), "1.00 GB"},
                          {format_bandwidth(5e8), "500 MB/s"},
                          {format_bandwidth(3.01e12), "3,010 GB/s"},
                          {format_bandwidth(INFINITY), "inf GB/s"},
                          {format_flops(2e9), "2.00 GFLOP/s"},
                          {format_flops(271e12), "271 TFLOP/s"},
                          {format_share(0), "0%"},
                          {format_share(0.003), "0.3%"},
                          {format_share(0.356), "36%"},
                          {format_share(0.997), "99.7%"},
                          {format_share(1), "100%"},
                          {format_ratio(1.54), "1.5x"},
                          {format_ratio(9.96), "10x"},
                          {format_ratio(1234.4), "1,234x"},
                          {format_count(-100), "-100"},
                          {format_count(1'021), "1,021"},
                          {count_of(1, "launch"), "1 launch"},
                          {count_of(0, "launch"), "0 launches"},
                          {count_of(2, "pass"), "2 passes"},
                          {count_of(1300, "copy"), "1,300 copies"},
                          {count_of(2, "replay"), "2 replays"},
                          {count_of(2, "key"), "2 keys"}}) {
    CHECK_EQ(actual, expected);
  }
}

TEST_CASE("only C++ symbols are demangled") {
  CHECK(demangle("_Z5scalePf") == "scale(float*)");
  for (const std::string& text : {std::string(), std::string("i"), std::string("_Z"),
                                  std::string("_Z99x"), "_Z1f" + std::string(100'000, 'P') + "i"}) {
    CHECK(demangle(text) == text);
  }
}

TEST_CASE("a function's plain name has no return type, template arguments or parameters") {
  for (const auto& [symbol, plain] :
       Cases<std::string_view>{{"_Z5scalePf", "scale"},
                               {"_ZN12_GLOBAL__N_14stepEv", "step"},
                               {"_Z3sumIfET_S0_", "sum"},
                               {"_Z3sumIfET_S0_.isra.0", "sum"},
                               {"_ZNK5Timer4readIfEEdv", "Timer::read"},
                               {"_ZN4StepclEv", "Step::operator()"},
                               {"_ZZ4mainENKUlvE_clEv", "main::{lambda}"},
                               {"void at::native::reduce<4, (bool)1, Op<float (*)(int)>>(int, Op)",
                                "at::native::reduce"},
                               {"void gemm<float, 128", "gemm"},
                               {"triton_poi_fused_add_0", "triton_poi_fused_add_0"},
                               {"Memcpy HtoD (Pageable -> Device)", "Memcpy HtoD"},
                               {"<unknown>", "<unknown>"},
                               {"", ""}}) {
    CHECK_EQ(plain_function_name(symbol), plain);
  }
}

TEST_CASE("the user's Python files are those that are neither installed nor generated") {
  for (const std::string_view path :
       {"train.py", "/home/ada/lib/model.py", "<string>", "<stdin>", "<ipython-input-3-ab>"}) {
    CHECK_MESSAGE(is_user_python_file(path), path);
  }
  for (const std::string_view path :
       {"", "/venv/lib/python3.12/site-packages/torch/nn/module.py",
        "/usr/lib/python3/dist-packages/tqdm/std.py", "/usr/lib64/python3.9/timeit.py",
        "<frozen importlib._bootstrap>", "<eval_with_key>.0", "/tmp/torchinductor_ada/xy/cxy.py",
        "/cache/n2/cn2d5arcjnxhdh6zmytvchaxznuiova54scdsza3buexshh5bzgh.py"}) {
    CHECK_MESSAGE(!is_user_python_file(path), path);
  }
}

TEST_CASE("the user's native files are those outside the system, the toolkit and packages") {
  for (const std::string_view path : {"/home/ada/solver", "/home/ada/include/timer.h",
                                      "/opt/app/lib/libsolver.so", "/usr/src/app/main.cu"}) {
    CHECK_MESSAGE(is_user_native_file(path), path);
  }
  for (const std::string_view path :
       {"", "/usr/lib/x86_64-linux-gnu/libz.so.1", "/opt/gcc/include/c++/12/bits/chrono.h",
        "/opt/conda/lib/libcublas.so.12", "/opt/cuda/include/thrust/sort.h",
        "/tmp/tmpxft_0001-6_main.cudafe1.stub.c", "/venv/site-packages/cupy/_core.so"}) {
    CHECK_MESSAGE(!is_user_native_file(path), path);
  }
}

TEST_CASE("a call's kind follows from its name in the runtime, the driver and HIP") {
  using enum CallKind;
  for (const auto& [name, kind] :
       Cases<std::string_view, CallKind>{{"cudaLaunchKernelExC_v11060", KernelLaunch},
                                         {"__cudaLaunchKernel", KernelLaunch},
                                         {"cuLaunchKernelEx", KernelLaunch},
                                         {"hipExtModuleLaunchKernel", KernelLaunch},
                                         {"cudaLaunchHostFunc", Other},
                                         {"cudaGraphLaunch_ptsz", GraphLaunch},
                                         {"cudaMemcpy2D", Copy},
                                         {"cuMemcpyDtoHAsync_v2_ptsz", AsyncCopy},
                                         {"cuMemsetD8Async", Memset},
                                         {"cuCtxSynchronize", DeviceSync},
                                         {"hipStreamSynchronize", StreamSync},
                                         {"cudaEventSynchronize", EventSync},
                                         {"cudaEventRecordWithFlags", EventRecord},
                                         {"cudaStreamWaitEvent", StreamWait},
                                         {"cudaEventQuery", Query},
                                         {"cudaMallocManaged", Allocate},
                                         {"cuMemSetAccess", Allocate},
                                         {"cudaMallocAsync", PoolAllocate},
                                         {"cudaMallocHost", HostAllocate},
                                         {"cudaFree", Free},
                                         {"cudaFreeAsync", PoolFree},
                                         {"cuMemFreeHost", HostFree},
                                         {"cuLibraryLoadData", ModuleLoad},
                                         {"cuModuleUnload", ModuleUnload},
                                         {"cuInit", ContextSetup},
                                         {"cudaStreamBeginCapture", GraphBuild},
                                         {"cudaGetDevice", Other},
                                         {"cublasSgemm", Other},
                                         {"Malloc", Other},
                                         {"", Other}}) {
    const bool same = call_kind(name) == kind;
    CHECK_MESSAGE(same, name);
  }
  CHECK(plain_call_name("cudaMemcpyAsync_ptsz_v7000") == "cudaMemcpyAsync");
  CHECK(plain_call_name("cuda_vector") == "cuda_vector");
}

}  // namespace
}  // namespace gpudiag
