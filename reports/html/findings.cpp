#include "reports/html/findings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reports/html/charts.hpp"
#include "reports/text/wording.hpp"
#include "trace/units.hpp"

namespace gpudiag::reports::html {
namespace {

std::string_view meaning_of(Severity severity) {
  if (severity == Severity::Error) return "Wrong measurement";
  return severity == Severity::Warning ? "Worth fixing" : "Good to know";
}

Html source_line(const Location& location, bool name_the_file) {
  Html html;
  const std::size_t code = location.text.find_first_not_of(" \t\r\n");
  const bool has_code = code != std::string::npos && location.line != 0;
  if (name_the_file || !has_code) {
    const std::string line = location.line != 0 ? fmt::format(":{}", location.line) : "";
    html.add("<div class='place'>{}{} <small>{}</small></div>", location.file, line,
             location.function.empty() ? "" : "in " + location.function);
  }
  if (has_code) {
    const std::size_t end = location.text.find_last_not_of(" \t\r\n") + 1;
    html.add("<pre><code class='code-line' data-line='{}'>{}</code></pre>", location.line,
             location.text.substr(code, end - code));
  }
  return html;
}

Html source_of(const Finding& finding) {
  if (!finding.location) return {};
  const Location& close = *finding.location;
  const std::optional<Location>& open = finding.opening_location;
  if (!open || *open == close)
    return markup("<div class='source'>{}</div>", source_line(close, true));
  return markup("<div class='source'>{}{}</div>", source_line(*open, true),
                source_line(close, open->file != close.file));
}

Html stakes_of(const Finding& finding, const Report& report) {
  Html items;
  if (finding.predicted_saving) {
    items.add("<li>The fix should save {} <b>{}</b> of the loop's time</li>",
              saving_qualifier(finding),
              share_figure("predicted_saving", *finding.predicted_saving));
  }
  if (finding.cost_ns > 0) {
    items.add("<li>Accounts for <b>{}</b> in this trace</li>",
              time_figure("cost_ns", finding.cost_ns));
  }
  if (const std::string devices = devices_of(finding, report); !devices.empty()) {
    items.add("<li>Seen on {}</li>", devices);
  }
  return items.empty() ? items : markup("<ul class='stakes'>{}</ul>", items);
}

Html evidence_row(const Evidence& entry) {
  std::string_view key = entry.key;
  Html value;
  if (const auto* text = std::get_if<std::string>(&entry.value)) {
    value = *text;
  } else {
    const auto* whole = std::get_if<std::int64_t>(&entry.value);
    const double number =
        whole != nullptr ? static_cast<double>(*whole) : std::get<double>(entry.value);
    std::string_view unit;
    if (key.ends_with("_ns")) unit = "ns";
    if (key.ends_with("bytes_per_second")) unit = "B/s";
    if (key.ends_with("flops_per_second")) unit = "FLOP/s";
    value = figure("evidence/" + entry.key, number,
                   key.ends_with("share") ? format_share(number) : format_quantity(number, unit));
    if (unit == "ns") key.remove_suffix(std::string_view("_ns").size());
  }
  std::string words(key);
  std::ranges::replace(words, '_', ' ');
  return markup("<dt>{}</dt><dd>{}</dd>", words, value);
}

Html evidence_of(const Finding& finding) {
  Html rows;
  for (const Evidence& entry : finding.evidence) rows += evidence_row(entry);
  return markup(
      "<dl class='evidence'>{}</dl><p class='note'>More: <code>gpudiag explain {}</code></p>", rows,
      finding.rule);
}

Html reasoning_of(const Finding& finding, const Report& report) {
  Html html = source_of(finding);
  html += paragraphs(finding.explanation);
  for (const RelatedLocation& related : finding.related_locations) {
    html.add("<p>Also {}:</p><div class='source'>{}</div>", prose(related.label),
             source_line(related.location, true));
  }
  if (!finding.fix.empty()) html.add("<p><b>What to do.</b> {}</p>", prose(finding.fix));
  return html += stakes_of(finding, report);
}

}  // namespace

Html finding_card(const Report& report, std::size_t index, std::string_view timeline_id) {
  const Finding& finding = report.findings.at(index);
  // Beside a real problem, a finding that only informs should not take up as much room.
  const bool brief =
      finding.severity == Severity::Info && report.findings.front().severity != Severity::Info;
  const Html reasoning = reasoning_of(finding, report);
  Html jump;
  if (!timeline_id.empty()) {
    jump.add("<a class='jump script-only' href='#{}' data-finding='{}'>Show on the timeline</a>",
             timeline_id, index);
  }
  return markup(
      "<article class='finding card {}'><p class='kicker'><span class='badge'>{}</span> "
      "<code>{}[{}]</code></p><h3>{}</h3><p class='observation'>{}</p>{}"
      "<div data-json='findings/{}'>{}<div class='actions'>{}"
      "<details class='{}'><summary>{}</summary>{}{}</details></div></div></article>\n",
      name_of(finding.severity), meaning_of(finding.severity), name_of(finding.severity),
      finding.rule, prose(finding.title), prose(finding.observation), claim_chart(report, finding),
      index, brief ? Html() : reasoning, jump, brief ? "printed" : "",
      brief ? "Why, and what to do" : "The figures behind it", brief ? reasoning : Html(),
      evidence_of(finding));
}

}  // namespace gpudiag::reports::html
