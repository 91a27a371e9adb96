#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>

#include "reports/renderer.hpp"
#include "rules/diagnose.hpp"
#include "tests/reports/examples.hpp"

namespace gpudiag::test {
namespace {

/// An id of one word may also be an ordinary word or a JSON key, as in {"warmup", ...}.
bool names_rule(const std::string& line, std::string_view rule) {
  const std::string id(rule);
  if (contains(id, "-")) return contains(line, id);
  return contains(line, '"' + id + '"') && !contains(line, "{\"" + id + "\", {");
}

TEST_CASE("no file of a renderer holds a rule's id") {
  const std::vector<RuleText> rules = rule_texts();
  int lines = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(GPUDIAG_SOURCE_DIR "/reports")) {
    if (!entry.is_regular_file()) continue;
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line); ++lines) {
      for (const RuleText& rule : rules) {
        if (names_rule(line, rule.id)) FAIL_CHECK(entry.path().string() << ": " << line);
      }
    }
  }
  CHECK(lines > 0);
}

TEST_CASE("every rule says what to look for on the timeline") {
  for (const RuleText& rule : rule_texts()) {
    CHECK_MESSAGE(!rule.presentation.hint.empty(), std::string(rule.id));
  }
}

TEST_CASE("a rule that no renderer has heard of gets its chart and its JUnit case") {
  Diagnosis diagnosis{unsynced_report()};
  const auto output = [&](std::string_view format) {
    const auto renderer = std::ranges::find(reports::renderers(), format, &reports::Renderer::name);
    return rendered(renderer->render_diagnosis, diagnosis);
  };
  diagnosis.report.findings[1].rule = "hot-card";
  CHECK_FALSE(contains(output("html"), "The card under load"));
  CHECK_FALSE(contains(output("junit"), "hot-card"));

  diagnosis.report.rules.push_back({.id = "hot-card", .presentation = {.chart = Chart::Clocks}});
  CHECK(contains(output("html"), "The card under load"));
  CHECK(contains(output("junit"), "hot-card"));
}

}  // namespace
}  // namespace gpudiag::test
