#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "reports/renderer.hpp"
#include "tests/reports/examples.hpp"

namespace gpudiag::test {
namespace {

using Json = nlohmann::json;

const reports::Renderer& renderer() {
  return *std::ranges::find(reports::renderers(), "json", &reports::Renderer::name);
}

Json json_of(const Report& report) {
  return Json::parse(rendered(renderer().render_diagnosis, {report}));
}

Json json_of(const ScenarioRun& run) {
  return Json::parse(rendered(renderer().render_scenarios, {&run, 1}));
}

/// Checks that everything in `expected` is in `actual`, which may have more.
void check_includes(const Json& actual, const char* expected) {
  const Json leaves = Json::parse(expected).flatten();
  for (const auto& [path, value] : leaves.items()) {
    CAPTURE(path);
    REQUIRE(actual.contains(Json::json_pointer(path)));
    CHECK(actual[Json::json_pointer(path)].dump() == value.dump());
  }
}

TEST_CASE("a report has every field, with times as integers") {
  Report report = unsynced_report();
  report.not_checked = {{"clock-throttling", "no clock samples"}};
  report.warnings = {"3 records were skipped."};
  check_includes(json_of(report), R"json({
    "schema_version": 1,
    "source": {"kind": "live", "format": "gpudiag"},
    "target": {"command": ["python", "bench.py"], "exit_status": 0},
    "health": {"complete": true, "warnings": ["3 records were skipped."]},
    "verdict": "A timer reads 30x too little.",
    "main_device": 0,
    "devices": [{
      "id": 0, "name": "NVIDIA H200", "rank": null, "pid": 4242, "kernels": 1955,
      "span_ns": 2000000000, "busy_ns": 1000000000, "exposed_communication_ns": 0,
      "collective_wait_ns": null, "step_ns": 7600000, "steady_ns": 1000000000,
      "breakdown": [{"cause": "kernels", "label": "running kernels", "ns": 950000000}],
      "top_kernels": [{"name": "conv_direct", "count": 600, "total_ns": 900000000, "share": 0.9}],
      "top_operators": [{"name": "aten::conv2d"}],
      "clocks": [{"time_ns": 0, "sm_clock_mhz": 1980, "power_w": 690.5, "temperature_c": 61,
                  "throttled": false}]}],
    "iterations": {
      "warmup_count": 1, "median_ns": 7600000, "samples_ns": [7600000], "launches": 13,
      "launch_cost_ns": 4000, "found_by": "timers", "warmup_samples_ns": [900000000],
      "queue_depths": [1021], "claimed_ns": [890000000, 250000]},
    "warmup": {"total_ns": 892000000, "parts": [{"cause": "context-creation", "ns": 800000000}]},
    "findings": [{
      "rule": "unsynced-timer", "severity": "error",
      "title": "This timer stops before the GPU does",
      "observation": "It claimed 250 us, and the work took 7.60 ms.",
      "explanation": "Kernel launches return at once.\nThe GPU did not slow down.",
      "fix": "call torch.cuda.synchronize() before both reads",
      "location": {"file": "bench.py", "line": 17, "function": "main"},
      "opening_location": {"line": 13, "text": "    start = time.time()"},
      "evidence": {"claimed_ns": 250000, "ratio": 30.4, "clock": "time"},
      "cost_ns": 588000000, "predicted_saving": null, "devices": [0],
      "focus": {"device": 0, "start_ns": 10, "end_ns": 20}
    }, {"severity": "info", "location": null, "predicted_saving": 0.7}],
    "timers": [{
      "label": "conv", "kind": "clock", "location": {"line": 17}, "opening_location": {"line": 13},
      "laps": 150, "claimed_ns": 250000, "actual_ns": 7600000, "verdict": "wrong"
    }],
    "not_checked": [{"rule": "clock-throttling", "why": "no clock samples"}]
  })json");
  CHECK(json_of(report)["tool_version"].get<std::string>() == reports::tool_version());
}

TEST_CASE("an empty report has empty lists and nulls") {
  const Json json = json_of(Report{});
  for (const char* list : {"devices", "findings", "timers", "not_checked"})
    CHECK(json.at(list).dump() == "[]");
  check_includes(json, R"({"iterations": null, "target": null, "main_device": null})");
}

TEST_CASE("any text gives valid JSON that a terminal can show") {
  const std::string text = "\"\\\x1b[2J\x7f\xc2\x9b日本";
  const std::string output = rendered(renderer().render_diagnosis, {report_full_of(text + "\xff")});
  CHECK(std::ranges::all_of(output, [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); }));
  CHECK(Json::parse(output)["verdict"].get<std::string>() == text + "\xef\xbf\xbd");
}

TEST_CASE("a figure that is no number becomes null") {
  Report report = unsynced_report();
  report.findings[0].evidence = {{"ratio", std::nan("")}};
  CHECK(json_of(report)["findings"][0]["evidence"].at("ratio").is_null());
}

TEST_CASE("a scenario run has each variant's time, spread, improvement and report") {
  ScenarioRun run = example_run();
  run.recorded = true;
  run.parameters = {{"size", 64}};
  check_includes(json_of(run), R"({"schema_version": 1, "scenarios": [{
    "name": "example", "recorded": true, "device_name": "NVIDIA H200", "parameters": {"size": 64},
    "variants": [{
      "name": "slow", "role": "problem", "outcome": "done", "correct": true, "median_ns": 8000000,
      "samples_ns": [8800000, 8000000], "spread": {"min_ns": 4000000, "relative": 0.1},
      "shows": ["unsynced-timer"], "cures": null, "improvement": null,
      "metrics": [{"id": "cpu-time", "unit": "ns"}], "series": [{"x": [1.0, 32.0]}],
      "report": {"schema_version": 1, "findings": [{"rule": "unsynced-timer"}]}
    }, {
      "name": "fast", "role": "cure", "cures": "slow",
      "improvement": {"speedup": 4.0, "measured_saving": 0.75, "predicted_saving": 0.7}}]}]})");
}

TEST_CASE("a variant that did not finish is not correct, and says why") {
  ScenarioRun run = example_run();
  run.variants[0] = {run.variants[0].variant, Outcome::TimedOut, "stopped"};
  check_includes(json_of(run)["scenarios"][0]["variants"][0], R"({
    "outcome": "timed-out", "message": "stopped", "correct": false, "median_ns": null,
    "report": null})");
}

}  // namespace
}  // namespace gpudiag::test
