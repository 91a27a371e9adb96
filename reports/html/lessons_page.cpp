// The order of a lesson, from its puzzle to its cure, and the course that holds several.

#include <fmt/format.h>

#include <algorithm>

#include "reports/html/charts.hpp"
#include "reports/html/findings.hpp"
#include "reports/html/lesson_results.hpp"
#include "reports/html/listing.hpp"
#include "reports/html/pages.hpp"
#include "reports/html/timeline_panel.hpp"
#include "reports/text/lesson.hpp"
#include "reports/text/wording.hpp"

namespace gpudiag::reports::html {
namespace {

// Keeps a single lesson light to send.
constexpr std::size_t kLessonTimelineBytes = 1'000'000;

std::string timeline_id(const ScenarioRun& run, const VariantRun& each) {
  if (!each.diagnosis || each.diagnosis->timelines.empty()) return {};
  return fmt::format("{}-{}", run.scenario->name, each.variant->name);
}

Html opening_of(const ScenarioRun& run) {
  const probes::Lesson& lesson = run.scenario->lesson;
  Html chart;
  for (const VariantRun* problem : problems_of(run)) {
    if (problem->diagnosis && problem->is_shown_by(Chart::LaunchQueue)) {
      chart += claimed_time_chart(problem->diagnosis->report);
    }
  }
  return markup(
      "<div class='opening'><section><h2>The puzzle</h2><p class='lead'>{}</p>{}</section>"
      "<section class='predict'><h2>Predict before you read on</h2><p class='lead'>{}</p>"
      "<details class='answer printed'><summary>Show the "
      "answer</summary><p>{}</p></details></section></div>",
      prose(lesson.puzzle), chart, prose(lesson.question), prose(lesson.answer));
}

/// `scale` is the width on which its problem's timeline opens.
std::vector<View> views_for(const VariantRun& each, Nanos scale) {
  const Diagnosis& diagnosis = *each.diagnosis;
  const std::size_t device = diagnosis.report.main_device;
  std::vector<View> views =
      is_problem(each) ? views_of(diagnosis, device) : views_at_scale(diagnosis, device, scale);
  std::erase_if(views, [&](const View& view) {
    return view.finding && !is_in_lesson(diagnosis.report.findings[*view.finding], each);
  });
  if (is_problem(each)) {
    std::ranges::stable_partition(
        views, [&](const View& view) { return is_meant_to_show(each, view.name); });
  }
  return views;
}

Html picture_of(const ScenarioRun& run, std::size_t most_bytes) {
  std::vector<TimelinePanel> panels;
  for (const VariantRun* problem : problems_of(run)) {
    std::vector<const VariantRun*> variants = cures_of(run, *problem);
    variants.insert(variants.begin(), problem);
    Nanos scale = 0;
    for (const VariantRun* each : variants) {
      const std::string id = timeline_id(run, *each);
      if (id.empty()) continue;
      // Paper gets the first problem and its cure.
      const bool still = panels.size() < 2;
      // Samples are coarser than a scenario's steps, so their row would contradict the calls.
      panels.push_back({.id = id,
                        .tab = tag_of(*each),
                        .diagnosis = &*each->diagnosis,
                        .device = each->diagnosis->report.main_device,
                        .views = views_for(*each, scale),
                        .still = still,
                        .with_functions = false});
      if (each == problem) scale = panels.back().views.front().window.length();
    }
  }
  return timeline_group(panels, most_bytes);
}

Html diagnosis_of(const ScenarioRun& run, const VariantRun& problem) {
  const Report& report = problem.diagnosis->report;
  Html cards;
  for (std::size_t index = 0; index < report.findings.size(); ++index) {
    if (is_in_lesson(report.findings[index], problem)) {
      cards += finding_card(report, index, timeline_id(run, problem));
    }
  }
  if (cards.empty()) return {};
  return markup(
      "<details class='diagnosis'><summary>What gpudiag says about <code>{}</code>, from its trace "
      "alone</summary>{}</details>",
      problem.variant->name, from_report(run, problem, cards));
}

Html diagnoses_of(const ScenarioRun& run) {
  Html html;
  for (const VariantRun* problem : problems_of(run)) {
    if (problem->diagnosis) html += diagnosis_of(run, *problem);
  }
  return html;
}

Html cause_of(const ScenarioRun& run) {
  Html illustration;
  for (const VariantRun* problem : problems_of(run)) {
    if (problem->is_shown_by(Chart::Sectors)) illustration = asset("sectors.html");
    if (!problem->diagnosis) continue;
    const Report& report = problem->diagnosis->report;
    const std::vector<std::string_view>& rules = problem->variant->shows;
    if (illustration.empty() && !rules.empty() &&
        presentation_of(report, rules.front()).chart == Chart::OneTimeCosts) {
      illustration = from_report(run, *problem, warmup_waterfall(report));
    }
  }
  if (const std::string drawing = fmt::format("drawing-{}.html", run.scenario->name);
      has_asset(drawing)) {
    illustration = asset(drawing);
  }
  return markup("<div class='lead'>{}</div>{}", paragraphs(run.scenario->lesson.cause),
                illustration);
}

Html later_lessons_of(const ScenarioRun& run) {
  Html html;
  for (const std::string& sentence : later_lesson_sentences(run))
    html.add("<p class='note'>{}</p>", prose(sentence));
  return html;
}

Html listing_card(std::string_view role, const Html& caption, const Html& listing) {
  return markup("<figure class='card listing {}'><figcaption>{}</figcaption>{}</figure>", role,
                caption, listing);
}

std::string source_of(const ScenarioRun& run, const VariantRun& each) {
  const std::string_view kernel = probes::kernel_source(*run.scenario, *each.variant);
  return fmt::format("{}{}{}", kernel, kernel.empty() ? "" : "\n",
                     probes::variant_source(*run.scenario, *each.variant));
}

Html source_card(const ScenarioRun& run, const VariantRun& each, const VariantRun& other) {
  const std::string code = source_of(run, each);
  if (code.empty()) return {};
  return listing_card(name_of(each.variant->role), heading_of(each),
                      code_listing(code, source_of(run, other), "//"));
}

Html cure_of(const ScenarioRun& run) {
  Html pairs;
  Html uncured;
  for (const VariantRun* problem : problems_of(run)) {
    const std::vector<const VariantRun*> cures = cures_of(run, *problem);
    if (cures.empty()) {
      uncured.add("<details><summary>The code of <code>{}</code></summary>{}</details>",
                  problem->variant->name, source_card(run, *problem, *problem));
      continue;
    }
    Html cards;
    for (const VariantRun* cure : cures) cards += source_card(run, *cure, *problem);
    pairs.add("<div class='pair'>{}<div>{}</div></div>", source_card(run, *problem, *cures.front()),
              cards);
  }
  const bool launches = std::ranges::any_of(run.variants, [&](const VariantRun& each) {
    return source_of(run, each).find("<<<") != std::string::npos;
  });
  return markup(
      "<div class='lead'>{}</div><p class='note'>This is the program that ran, in CUDA C++; <a "
      "href='#{}-pytorch'>the same in PyTorch</a> follows below. Marked lines differ between "
      "problem "
      "and cure, and faint ones only report and check results.{}</p>{}{}",
      paragraphs(run.scenario->lesson.cure), run.scenario->name,
      prose(launches ? " `name<<<blocks, threads>>>(…)` launches a kernel." : ""), pairs, uncured);
}

Html pytorch_of(const probes::Scenario& scenario) {
  const probes::Lesson& lesson = scenario.lesson;
  if (lesson.pytorch_problem.empty()) return {};
  return markup(
      "<div class='pair' id='{}-pytorch'>{}{}</div><p class='note'>Check your own program with "
      "<code>gpudiag trace -- python your_script.py</code></p>",
      scenario.name,
      listing_card("problem", markup("<span class='role'>Problem</span>"),
                   code_listing(lesson.pytorch_problem, lesson.pytorch_cure, "#")),
      listing_card("cure", markup("<span class='role'>Cure</span>"),
                   code_listing(lesson.pytorch_cure, lesson.pytorch_problem, "#")));
}

Html lesson_of(const ScenarioRun& run, std::size_t timeline_bytes) {
  Html html = opening_of(run);
  const auto add_step = [&](std::string_view title, const Html& content) {
    if (!content.empty()) html.add("<section><h2>{}</h2>{}</section>\n", title, content);
  };
  // The cause explains the terms that the findings and the charts go on to use.
  add_step("The cause", cause_of(run));
  add_step("What really happened", observations_of(run) += diagnoses_of(run));
  add_step("The picture", picture_of(run, timeline_bytes));
  add_step("The cure", cure_of(run));
  add_step("The measured gain", gains_of(run) += later_lessons_of(run));
  add_step("The same in PyTorch", pytorch_of(*run.scenario));
  return html;
}

Html course_opening(std::span<const ScenarioRun> runs) {
  Html contents;
  Html lessons;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const probes::Scenario& scenario = *runs[index].scenario;
    lessons.add("<li><a href='#{}'><b>{}</b> <code>{}</code></a></li>", scenario.name,
                scenario.title, scenario.name);
    if (index + 1 < runs.size() && !opens_part(runs, index + 1)) continue;
    contents.add("<div><h3>{}</h3><ol>{}</ol></div>", probes::text_of(scenario.part).title,
                 lessons);
    lessons = {};
  }
  return markup(
      "<header><p class='origin'>{}</p><h1>Why is my GPU code slow, or my timing wrong?</h1>"
      "<p class='lead'>A short course in {} puzzles. Each is a real program. Guess what is going "
      "on, look at what the CPU and the GPU really did, and compare it with its cure. You need to "
      "have written some code, and nothing else: each lesson explains its new terms.</p></header>{}"
      "<nav id='contents' aria-label='Lessons'><h2>Lessons</h2><div class='parts'>{}</div></nav>\n",
      origin_of(runs.front()), runs.size(), asset("primer.html"), contents);
}

}  // namespace

WebPage lessons_page(std::span<const ScenarioRun> runs) {
  WebPage page{"Why is my GPU code slow?"};
  const bool course = runs.size() > 1;
  if (course) {
    page.links.add("<a href='#contents'>Lessons</a>");
    page.body = course_opening(runs);
  }
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const ScenarioRun& run = runs[index];
    const probes::Scenario& scenario = *run.scenario;
    if (!course) page.title = scenario.title;
    const Html number =
        course ? markup("<a href='#contents'>Lesson {} of {}</a> · ", index + 1, runs.size())
               : Html();
    if (course && opens_part(runs, index)) {
      page.body.add("<section class='part'><h2>{}</h2><p class='lead'>{}</p></section>\n",
                    probes::text_of(scenario.part).title,
                    probes::text_of(scenario.part).introduction);
    }
    const std::size_t bytes = std::min(kLessonTimelineBytes, kTimelineBytes / runs.size());
    page.body.add(
        "<article class='lesson' id='{}' data-json='scenarios/{}'><header><p class='origin'>{}"
        "<code>gpudiag run {}</code> · {}</p><h1>{}</h1></header>{}</article>\n",
        scenario.name, index, number, scenario.name, origin_of(run), scenario.title,
        lesson_of(run, bytes));
  }
  return page;
}

}  // namespace gpudiag::reports::html
