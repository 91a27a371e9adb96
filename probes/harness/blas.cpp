#include "probes/harness/blas.hpp"

#include "probes/harness/failure.hpp"
#include "probes/harness/range.hpp"
#include "probes/harness/shared_library.hpp"

namespace gpudiag::probes {
namespace {

// The little of cuBLAS's C interface that is used, so that building needs no cuBLAS package.
constexpr int kNoTranspose = 0;        // CUBLAS_OP_N
constexpr int kTranspose = 1;          // CUBLAS_OP_T
constexpr int kDefaultAlgorithm = -1;  // CUBLAS_GEMM_DEFAULT
constexpr int kAllocationFailed = 3;   // CUBLAS_STATUS_ALLOC_FAILED

using Create = int(void** handle);
using Destroy = int(void* handle);
using Gemm = int(void* handle, int transpose_a, int transpose_b, int m, int n, int k,
                 const void* alpha, const void* a, cudaDataType a_type, int lda, const void* b,
                 cudaDataType b_type, int ldb, const void* beta, void* c, cudaDataType c_type,
                 int ldc, int compute_type, int algorithm);

struct Api {
  SharedLibrary library{"cublas", CUDART_VERSION / 1000};
  Create* create = library.function<Create>("cublasCreate_v2");
  Destroy* destroy = library.function<Destroy>("cublasDestroy_v2");
  Gemm* gemm = library.function<Gemm>("cublasGemmEx");
};

const Api& api() {
  static const Api loaded;
  return loaded;
}

constexpr StatusCheck check_status{kAllocationFailed};

void gemm(void* handle, const Matrix& left, const Matrix& right, int right_operation,
          const Matrix& product, Compute compute) {
  const float one = 1;
  const float zero = 0;
  // cuBLAS is column-major and sees each matrix transposed, so the factors swap places.
  check_status(api().gemm(handle, right_operation, kNoTranspose, product.columns, product.rows,
                          left.columns, &one, right.data, right.type, right.columns, left.data,
                          left.type, left.columns, &zero, product.data, product.type,
                          product.columns, static_cast<int>(compute), kDefaultAlgorithm),
               "cublasGemmEx");
}

}  // namespace

Blas::Blas() {
  const Range range("setup cuBLAS");
  check_status(api().create(&handle_), "cublasCreate");
}

Blas::~Blas() { api().destroy(handle_); }

void Blas::multiply(const Matrix& left, const Matrix& right, const Matrix& product) const {
  gemm(handle_, left, right, kNoTranspose, product, Compute::Float32);
}

void Blas::linear(const Matrix& input, const Matrix& weights, const Matrix& output,
                  Compute compute) const {
  gemm(handle_, input, weights, kTranspose, output, compute);
}

}  // namespace gpudiag::probes
