// graph_kinds KIND: replays a graph of that kind, and prints a checksum of what it computed.

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

namespace {

constexpr int kValues = 1 << 16;
constexpr int kBytes = kValues * sizeof(unsigned);
constexpr int kKernels = 20;
constexpr int kReplays = 200;

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::puts(cudaGetErrorName(result));
  std::exit(1);
}

__global__ void stir(unsigned* values, const unsigned* extra, unsigned salt) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  values[i] = values[i] * 1664525U + extra[i] + salt + i;
}

struct Job {
  cudaStream_t stream = nullptr;
  unsigned* values = nullptr;
  unsigned* extra = nullptr;
  unsigned* pinned = nullptr;

  cudaGraph_t capture(unsigned salt, bool with_copies) const {
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < kKernels; ++i) {
      if (with_copies && i % 4 == 0) cudaMemsetAsync(extra, i, kBytes, stream);
      if (with_copies && i % 4 == 1)
        cudaMemcpyAsync(extra, values, kBytes, cudaMemcpyDefault, stream);
      if (with_copies && i % 4 == 2)
        cudaMemcpyAsync(pinned, values, kBytes, cudaMemcpyDefault, stream);
      if (with_copies && i % 4 == 3)
        cudaMemcpyAsync(extra, pinned, kBytes, cudaMemcpyDefault, stream);
      stir<<<kValues / 256, 256, 0, stream>>>(values, extra, salt + i);
    }
    cudaGraph_t graph = nullptr;
    check(cudaStreamEndCapture(stream, &graph));
    return graph;
  }

  /// Calls `use` with the description of one kernel node.
  template <class Use>
  void describe(unsigned salt, Use use) {
    std::array<void*, 3> arguments{static_cast<void*>(&values), static_cast<void*>(&extra), &salt};
    const cudaKernelNodeParams node{
        reinterpret_cast<void*>(stir), kValues / 256, 256, 0, arguments.data(), nullptr};
    check(use(&node));
  }

  cudaGraph_t build(std::vector<cudaGraphNode_t>& nodes) {
    cudaGraph_t graph = nullptr;
    check(cudaGraphCreate(&graph, 0));
    nodes.resize(kKernels);
    for (int i = 0; i < kKernels; ++i) {
      describe(i, [&](const cudaKernelNodeParams* node) {
        return cudaGraphAddKernelNode(&nodes[i], graph, i > 0 ? &nodes[i - 1] : nullptr,
                                      i > 0 ? 1 : 0, node);
      });
    }
    return graph;
  }
};

}  // namespace

int main(int argc, char** argv) {
  const std::string_view kind = argc > 1 ? argv[1] : "";
  Job job;
  check(cudaStreamCreate(&job.stream));
  for (unsigned** buffer : {&job.values, &job.extra}) {
    check(cudaMalloc(buffer, kBytes));
    check(cudaMemset(*buffer, 1, kBytes));
  }
  check(cudaMallocHost(&job.pinned, kBytes));

  std::vector<cudaGraphNode_t> nodes;
  const bool by_hand = kind == "built" || kind == "nodes-updated";
  const bool with_copies = kind == "copies" || kind == "updated";
  cudaGraphExec_t replay = nullptr;
  check(cudaGraphInstantiate(&replay, by_hand ? job.build(nodes) : job.capture(0, with_copies)));
  for (unsigned lap = 0; lap < kReplays; ++lap) {
    if (kind == "updated") {
      cudaGraph_t changed = job.capture(lap, with_copies);
      cudaGraphExecUpdateResultInfo outcome{};
      check(cudaGraphExecUpdate(replay, changed, &outcome));
      check(cudaGraphDestroy(changed));
    } else if (kind == "nodes-updated") {
      job.describe(lap, [&](const cudaKernelNodeParams* node) {
        return cudaGraphExecKernelNodeSetParams(replay, nodes[lap % kKernels], node);
      });
    }
    check(cudaGraphLaunch(replay, job.stream));
  }
  check(cudaMemcpy(job.pinned, job.values, kBytes, cudaMemcpyDefault));
  unsigned checksum = 0;
  for (int i = 0; i < kValues; ++i) checksum = checksum * 31 + job.pinned[i];
  std::printf("%u\n", checksum);
}
