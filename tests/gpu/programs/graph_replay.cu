// graph_replay NODES WORK: times the replay of a chain of kernels that each take WORK steps.

#include <chrono>
#include <cstdio>
#include <cstdlib>

__global__ void advance(float* value, long steps) {
  float x = *value;
  for (long step = 0; step < steps; ++step) x = x * 0.5F + 1;
  *value = x;
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const long nodes = std::strtol(argv[1], nullptr, 10);
  const long steps = std::strtol(argv[2], nullptr, 10);
  float* value = nullptr;
  cudaMalloc(&value, sizeof(float));
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (long i = 0; i < nodes; ++i) advance<<<1, 1, 0, stream>>>(value, steps);
  cudaGraph_t graph = nullptr;
  cudaStreamEndCapture(stream, &graph);
  cudaGraphExec_t replay = nullptr;
  cudaGraphInstantiate(&replay, graph);
  const auto run = [&](int replays) {
    for (int i = 0; i < replays; ++i) cudaGraphLaunch(replay, stream);
    cudaStreamSynchronize(stream);
  };
  constexpr int kReplays = 50;
  run(kReplays / 5);
  const auto start = std::chrono::steady_clock::now();
  run(kReplays);
  const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
  std::printf("%.4f ms per step\n", took.count() / kReplays);
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
