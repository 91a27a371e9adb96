#include "probes/harness/fft.hpp"

#include "probes/harness/failure.hpp"
#include "probes/harness/range.hpp"
#include "probes/harness/shared_library.hpp"

namespace gpudiag::probes {
namespace {

// The little of cuFFT's C interface that is used, so that building needs no cuFFT package.
constexpr int kRealToComplex = 0x2a;     // CUFFT_R2C
constexpr int kComplexToComplex = 0x29;  // CUFFT_C2C
constexpr int kForward = -1;             // CUFFT_FORWARD
constexpr int kInverse = 1;              // CUFFT_INVERSE
constexpr int kAllocationFailed = 2;     // CUFFT_ALLOC_FAILED

using Plan = int(int* plan, int rank, int* shape, int* in_shape, int in_stride, int in_distance,
                 int* out_shape, int out_stride, int out_distance, int type, int batch);
using Destroy = int(int plan);
using RunReal = int(int plan, float* in, float2* out);
using RunComplex = int(int plan, float2* in, float2* out, int direction);

struct Api {
  // CUDA 12 ships libcufft.so.11, and CUDA 13 libcufft.so.12.
  SharedLibrary library{"cufft", CUDART_VERSION / 1000 - 1};
  Plan* plan = library.function<Plan>("cufftPlanMany");
  Destroy* destroy = library.function<Destroy>("cufftDestroy");
  RunReal* run_real = library.function<RunReal>("cufftExecR2C");
  RunComplex* run_complex = library.function<RunComplex>("cufftExecC2C");
};

const Api& api() {
  static const Api loaded;
  return loaded;
}

constexpr StatusCheck check_status{kAllocationFailed};

}  // namespace

FftPlan::FftPlan(Input input, std::vector<int> shape, int batch) {
  const Range range("setup cuFFT plan");
  const int type = input == Input::Real ? kRealToComplex : kComplexToComplex;
  check_status(api().plan(&handle_, static_cast<int>(shape.size()), shape.data(), nullptr, 1, 0,
                          nullptr, 1, 0, type, batch),
               "cufftPlanMany");
}

FftPlan::~FftPlan() { api().destroy(handle_); }

void FftPlan::forward(float* signals, float2* spectra) const {
  check_status(api().run_real(handle_, signals, spectra), "cufftExecR2C");
}

void FftPlan::forward_in_place(float2* values) const {
  check_status(api().run_complex(handle_, values, values, kForward), "cufftExecC2C");
}

void FftPlan::inverse_in_place(float2* values) const {
  check_status(api().run_complex(handle_, values, values, kInverse), "cufftExecC2C");
}

}  // namespace gpudiag::probes
