#pragma once

#include <library_types.h>

#include <cstdint>

namespace gpudiag::probes {

/// How cuBLAS may multiply floats. The values are those of cublasComputeType_t.
enum class Compute : std::uint8_t { Float32 = 68, Tf32 = 77 };

/// A row-major matrix on the device.
struct Matrix {
  void* data = nullptr;
  cudaDataType type = CUDA_R_32F;
  int rows = 0;
  int columns = 0;
};

/// A cuBLAS handle on the default stream.
class Blas {
 public:
  Blas();
  Blas(const Blas&) = delete;
  Blas& operator=(const Blas&) = delete;
  ~Blas();

  void multiply(const Matrix& left, const Matrix& right, const Matrix& product) const;

  /// A layer of a network: output = input * transpose(weights).
  void linear(const Matrix& input, const Matrix& weights, const Matrix& output,
              Compute compute = Compute::Float32) const;

 private:
  void* handle_ = nullptr;
};

}  // namespace gpudiag::probes
