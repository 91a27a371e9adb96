// The rules whose cure depends on what the stacks, ranges and kernels show of the program.

#include <doctest/doctest.h>

#include "tests/rules/program.hpp"
#include "tests/rules/torch_compile.hpp"

namespace gpudiag::test {
namespace {

constexpr std::string_view kElementwise = "at::native::vectorized_elementwise_kernel";
constexpr std::string_view kCompiled = "triton_poi_fused_add_0";
constexpr std::string_view kFft = "vector_fft";
constexpr std::uint64_t kArray = 16 << 20;

/// A short kernel, after the time that Python takes to get to it.
Program& dispatch(Program& p, std::string_view kernel, std::uint32_t blocks = 8) {
  return p.compute(15 * kUs).launch(kernel, 2 * kUs, blocks);
}

Finding headline(const Program& p, std::string_view rule) {
  const Report report = p.report();
  REQUIRE(alarms(report).starts_with(rule));
  return report.findings[0];
}

bool cure_is(const Finding& finding, std::string_view words) {
  return finding.fix.substr(0, finding.fix.find(". ")).find(words) != std::string::npos;
}

}  // namespace

TEST_CASE("what Dynamo launches while it recompiles does not cut the loop") {
  Program p;
  for (int step = 0; step < 70; ++step) {
    if (step % 20 == 0) compile(p).repeat(300, [&] { p.read_scalar(); });
    call_compiled(p).launch(kCompiled, kMs);
    p.at(21).launch(kElementwise, kMs);
  }
  CHECK(p.report().iterations.value().samples_ns.size() >= 65);
  const Finding finding = headline(p, "repeated-warmup");
  CHECK(finding.location.value().line == 20);
  CHECK(cure_is(finding, "Python value"));
}

TEST_CASE("the cure for recompiling fits the compiler, and whether sizes change") {
  const auto finding_in = [](std::string_view file, bool sizes_change) {
    Program p;
    for (std::uint32_t step = 0; step < 12; ++step) {
      p.at(7).within(file).compute_sampled(50 * kMs);
      p.at(7).launch("kernel", kMs, sizes_change ? 1000 + step : 1000);
    }
    return headline(p, "repeated-warmup");
  };
  CHECK(cure_is(finding_in("/torch/_dynamo/convert_frame.py", true), "dynamic=True"));
  CHECK(cure_is(finding_in("/triton/compiler/compiler.py", true), "constexpr"));
  CHECK(cure_is(finding_in("/jax/_src/compiler.py", true), "Pad"));
  CHECK(cure_is(finding_in("/jax/_src/compiler.py", false), "jit it once"));
  CHECK(says(finding_in("/numba/cuda/compiler.py", false), "Numba"));
  CHECK(says(finding_in("/cupy/cuda/compiler.py", false), "CuPy"));
}

TEST_CASE("keeping a plan also saves unloading its code") {
  const auto saving_with = [](std::string_view last_call) {
    Program p;
    p.repeat(20, [&] {
      p.range("iteration", [&] {
        p.range("setup cuFFT plan", [&] { p.compute(2 * kMs); });
        p.launch(kFft, 100 * kUs).call(last_call, kMs);
      });
    });
    return finding_of(p.report(), "repeated-warmup").predicted_saving.value();
  };
  CHECK(saving_with("cuModuleUnload") > 0.9);
  CHECK(saving_with("cuMemGetInfo") < 0.7);
}

TEST_CASE("Triton's autotuner is told apart from cuDNN's") {
  Program p;
  p.repeat(12, [&] {
    p.at(7).within("/triton/runtime/autotuner.py").within("/triton/testing.py");
    p.repeat(30, [&] { p.launch("matmul_kernel", kMs).synchronize(); });
    p.at(7).launch("matmul_kernel", kMs).launch(kElementwise, kMs);
  });
  CHECK(cure_is(headline(p, "repeated-warmup"), "autotune key"));
}

TEST_CASE("compilations that end in eager code are Dynamo's limit") {
  Program p;
  const auto run = [&](std::string_view kernel) {
    p.repeat(400, [&] { call_compiled(p).launch(kernel, 200 * kUs); });
  };
  const auto compile_versions = [&](int count) {
    p.repeat(count, [&] { call_compiled(compile(p)).launch(kCompiled, 200 * kUs); });
  };
  SUBCASE("which leads, also when a timer holds the compilations") {
    p.launch("randn", kMs).at(18).start_timer();
    compile_versions(8);
    run(kElementwise);
    p.at(22).synchronize().stop_timer();
    const Finding finding = headline(p, "repeated-warmup");
    CHECK(says(finding, "recompile_limit"));
    CHECK(figure(finding, "iterations") == 8);
    CHECK(finding.location.value().line == 20);
  }
  SUBCASE("a few shapes that stay compiled are warm-up") {
    compile_versions(3);
    run(kCompiled);
    CHECK(find(p.report(), "repeated-warmup") == nullptr);
  }
  SUBCASE("so are the parts between graph breaks, beside a part that is always eager") {
    for (const char* part : {"triton_poi_fused_a", "triton_poi_fused_b", "triton_poi_fused_c"})
      call_compiled(compile(p)).launch(part, 200 * kUs);
    run(kElementwise);
    CHECK(find(p.report(), "repeated-warmup") == nullptr);
  }
}

TEST_CASE("a pause before a kernel of one grid is planning if its neighbour's size is new") {
  const auto report_of = [](bool sizes_change) {
    Program p;
    for (std::uint32_t step = 0; step < 30; ++step) {
      p.compute(5 * kMs).launch("cudnn_fprop", 200 * kUs, 132);
      p.launch("relu", 100 * kUs, sizes_change ? 500 + step : 500);
    }
    return p.report();
  };
  CHECK(says(finding_of(report_of(true), "repeated-warmup"), "plans"));
  CHECK(find(report_of(false), "repeated-warmup") == nullptr);
}

TEST_CASE("making the same plan again is known by samples inside the launching call") {
  const auto report_of = [](std::uint32_t busy_line) {
    Program p;
    p.repeat(30, [&] { p.at(busy_line).compute_sampled(2 * kMs).at(5).launch(kFft, 200 * kUs); });
    return p.report();
  };
  CHECK(says(finding_of(report_of(5), "repeated-warmup"), "plans"));
  CHECK(find(report_of(4), "repeated-warmup") == nullptr);
}

TEST_CASE("short kernels show blocking launches only with the switch on record") {
  Program p;
  const auto loop = [&] { p.repeat(500, [&] { p.compute(3 * kUs).launch("tiny", 2 * kUs); }); };
  const auto record_switch = [&] {
    p.trace.switches.push_back({0, SwitchKind::LaunchBlocking, true});
  };
  SUBCASE("on record") {
    p.launches_block = true;
    record_switch();
    loop();
    CHECK(says(headline(p, "blocking-launches"), "CUDA_LAUNCH_BLOCKING=1 was set"));
  }
  SUBCASE("not on record") {
    p.launches_block = true;
    loop();
    CHECK(find(p.report(), "blocking-launches") == nullptr);
  }
  SUBCASE("on record, but not heeded") {
    record_switch();
    p.repeat(50, [&] { p.launch("long", kMs); });
    CHECK(find(p.report(), "blocking-launches") == nullptr);
  }
}

TEST_CASE("launch-bound advises foreach for a loop over tensors of many sizes") {
  const auto finding_with = [](const std::function<void(Program&, std::uint32_t)>& pass) {
    Program p;
    p.repeat(20, [&] {
      p.at(3).launch("gemm", 100 * kUs);
      for (std::uint32_t i = 0; i < 60; ++i) pass(p, i);
    });
    return headline(p, "launch-bound");
  };
  const auto size = [](std::uint32_t i) { return i % 2 == 0 ? 64 + i : 1; };
  CHECK(cure_is(finding_with([&](Program& p, auto i) { dispatch(p.at(9), kElementwise, size(i)); }),
                "torch._foreach"));
  CHECK(cure_is(finding_with([&](Program& p, auto i) {
                  dispatch(p.at(9).within("/site-packages/torch/optim/adam.py"), kElementwise,
                           size(i));
                }),
                "fused=True"));
  SUBCASE("not for a recurrence, a growing prefix or a model's layers") {
    CHECK_FALSE(
        says(finding_with([](Program& p, auto) { dispatch(p.at(9), kElementwise); }), "foreach"));
    CHECK_FALSE(
        says(finding_with([](Program& p, auto i) { dispatch(p.at(9), kElementwise, i + 1); }),
             "foreach"));
    CHECK_FALSE(says(finding_with([&](Program& p, auto i) {
                       dispatch(p.at(9).within("/model.py", "forward"), kElementwise, size(i));
                     }),
                     "foreach"));
  }
}

TEST_CASE("launch-bound advises a static cache only while the cache grows") {
  const auto finding_with = [](bool grows) {
    Program p;
    p.at(4).within("/model.py", "forward");
    for (std::uint32_t token = 0; token < 40; ++token) {
      dispatch(p, "at::native::CatArrayBatchedCopy", grows ? 16 + token : 16);
      dispatch(dispatch(p, "fmha_cutlassF"), kElementwise);
    }
    return headline(p, "launch-bound");
  };
  CHECK(cure_is(finding_with(true), "static cache"));
  CHECK_FALSE(says(finding_with(false), "cache"));
}

TEST_CASE("Triton's autotuner is seen through a timing function of the user's") {
  const auto loop_under = [](std::string_view function) {
    Program p;
    p.repeat(12, [&] {
      p.at(7).within("/triton/runtime/autotuner.py", function).within("train.py", "my_bench");
      p.trace.frames.back().user_code = true;
      p.repeat(30, [&] { p.launch("matmul_kernel", kMs).synchronize(); });
      p.at(7).launch("matmul_kernel", kMs).launch(kElementwise, kMs);
    });
    return p;
  };
  CHECK(cure_is(headline(loop_under("_bench"), "repeated-warmup"), "autotune key"));
  CHECK(find(loop_under("run").report(), "repeated-warmup") == nullptr);
}

TEST_CASE("launch-bound advises whole tensors only for a loop over a few elements") {
  const auto finding_with = [](std::string_view kernel, std::uint32_t blocks) {
    Program p;
    p.at(1).within("/torch/tensor.py").launch(kElementwise, kUs);
    p.repeat(400, [&] { dispatch(p.at(4), kernel, blocks); });
    return headline(p, "launch-bound");
  };
  CHECK(cure_is(finding_with(kElementwise, 1), "Vectorize"));
  CHECK_FALSE(says(finding_with(kElementwise, 500), "Vectorize"));
  CHECK_FALSE(says(finding_with(kFft, 1), "Vectorize"));
}

TEST_CASE("launch-bound has masks removed before it advises a graph") {
  const auto finding_with = [](int steps_per_mask) {
    Program p;
    for (int step = 0; step < 40; ++step) {
      p.range("iteration", [&] {
        p.repeat(50, [&] { dispatch(p.at(4), kElementwise, 500); });
        if (step % steps_per_mask == 0)
          dispatch(p.at(5), "DeviceReduceKernel<at::native::NonZeroOp<bool>>").read_scalar();
      });
    }
    return headline(p, "launch-bound");
  };
  CHECK(cure_is(finding_with(1), "torch.where"));
  CHECK_FALSE(says(finding_with(20), "torch.where"));
}

TEST_CASE("JAX is told to upload once only where its wait fits an upload") {
  const auto finding_with = [](Nanos wait) {
    Program p;
    p.repeat(20, [&] {
      p.at(4).within("/site-packages/jax/_src/pjit.py").spend(wait, RunState::Blocked);
      p.range("PjitFunction(predict)", [&] {
        p.copy(CopyDirection::Upload, 4 * kArray, HostMemory::Pinned).launch("loop_fusion", kMs);
      });
      p.synchronize();
    });
    return finding_of(p.report(), "host-bound");
  };
  CHECK(says(finding_with(10 * kMs), "jax.device_put"));
  CHECK_FALSE(says(finding_with(kSecond), "jax.device_put"));
}

TEST_CASE("allocation-churn advises an allocator only for Thrust") {
  const auto finding_with = [](std::string_view line) {
    Program p;
    p.at(4).reading(line).repeat(30, [&] { p.allocate().launch("sort", 50 * kUs).free(); });
    return headline(p, "allocation-churn");
  };
  CHECK(says(finding_with("thrust::reduce(first, last);"), "caching allocator"));
  CHECK_FALSE(says(finding_with("cudaFree(scratch);"), "caching allocator"));
}

TEST_CASE("allocation-churn points at the allocation only if a destructor frees") {
  const auto line_with = [](std::string_view text) {
    Program p;
    p.repeat(30, [&] { p.at(4).allocate().launch("sort", 50 * kUs).at(6).reading(text).free(); });
    return headline(p, "allocation-churn").location.value().line;
  };
  CHECK(line_with("}") == 4);
  CHECK(line_with("cudaFree(scratch);") == 6);
}

TEST_CASE("launch-bound advises jax.jit only for what is not jitted") {
  Program p;
  const auto kernel = [&] { dispatch(p, "loop_add_fusion"); };
  SUBCASE("a jitted loop") {
    p.repeat(10, [&] {
      p.range("XlaModule:#hlo_module=jit_run#", [&] {
        p.range("Thunk:#name=jit(run)/while,hlo_op=while.6#", [&] { p.repeat(200, kernel); });
      });
    });
    CHECK(cure_is(headline(p, "launch-bound"), "unroll"));
    CHECK_FALSE(says(headline(p, "launch-bound"), "jax.jit"));
  }
  SUBCASE("operator by operator") {
    p.repeat(30, [&] {
      for (const std::string name : {"add", "multiply", "sqrt", "divide", "negative", "tanh"})
        p.range("XlaModule:#hlo_module=jit_" + name, kernel);
    });
    CHECK(cure_is(headline(p, "launch-bound"), "jax.jit"));
  }
  SUBCASE("a short jitted step") {
    p.repeat(100, [&] { p.range("XlaModule:#hlo_module=jit_step#", kernel); });
    CHECK_FALSE(says(headline(p, "launch-bound"), "jax.jit"));
  }
}

TEST_CASE("sync-in-loop's cure fits what made the program wait") {
  const auto finding_with = [](std::string_view kernel, bool reads, bool timed) {
    Program p;
    if (timed) p.at(1).start_timer();
    p.repeat(200, [&] {
      p.at(3).compute(60 * kUs).launch(kernel, 100 * kUs).at(4);
      reads ? p.read_scalar() : p.synchronize();
    });
    if (timed) p.at(6).stop_timer();
    return headline(p, "sync-in-loop");
  };
  CHECK(cure_is(finding_with("DeviceReduceKernel<at::native::NonZeroOp<bool>>", true, false),
                "torch.where"));
  CHECK(cure_is(finding_with("sum", true, false), "Keep the value"));
  CHECK(cure_is(finding_with("sum", false, false), "Remove it"));
  CHECK(cure_is(finding_with("sum", false, true), "before the timer's last read"));
}

TEST_CASE("pageable-copy does not advise an asynchronous download") {
  Program p;
  p.repeat(20, [&] {
    p.launch(kElementwise, 20 * kUs).copy(CopyDirection::Download, kArray, HostMemory::Pageable);
  });
  const Finding finding = headline(p, "pageable-copy");
  CHECK(cure_is(finding, "host.copy_(result)"));
  CHECK_FALSE(says(finding, "non_blocking"));
}

TEST_CASE("pageable-copy advises keeping on the GPU what goes back and forth") {
  const auto finding_with = [](std::string_view library, std::uint64_t downloaded) {
    Program p;
    p.at(3).within(library);
    p.repeat(20, [&] {
      p.copy(CopyDirection::Upload, kArray, HostMemory::Pageable).launch("diffuse", 20 * kUs);
      p.copy(CopyDirection::Download, downloaded, HostMemory::Pageable);
    });
    return headline(p, "pageable-copy");
  };
  const Finding implicit = finding_with("/site-packages/numba/cuda/dispatcher.py", kArray);
  CHECK(cure_is(implicit, "cuda.to_device"));
  CHECK(implicit.predicted_saving.value() > 0.95);
  CHECK_FALSE(implicit.saving_is_bound);

  constexpr std::string_view kExplicit = "/site-packages/numba/cuda/api.py";
  const Finding round_trip = finding_with(kExplicit, kArray);
  CHECK(cure_is(round_trip, "Keep the data on the GPU"));
  CHECK(round_trip.saving_is_bound);

  const Finding one_way = finding_with(kExplicit, kArray / 4);
  CHECK(cure_is(one_way, "pinned_array"));
  CHECK(one_way.predicted_saving.value() < 0.9);
  CHECK_FALSE(says(finding_with("/site-packages/other/gpu.py", kArray / 4), "cudaMallocHost"));
}

}  // namespace gpudiag::test
