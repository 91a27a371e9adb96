#include "reports/html/timeline_panel.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <map>
#include <utility>

#include "analysis/statistics.hpp"
#include "reports/html/plot.hpp"
#include "trace/units.hpp"

namespace gpudiag::reports::html {
namespace {

// Heights in CSS pixels. assets/rows.js lays the interactive timeline out in the same way.
constexpr int kHeadingHeight = 24;
constexpr int kLaneHeight = 22;
constexpr int kQueueHeight = 40;
constexpr int kLaneGap = 4;

constexpr std::size_t kStillColumns = 500;
// Of the still picture's width, in percent.
constexpr double kNarrowestLabel = 7;
constexpr double kRoomyLabel = 20;
constexpr double kNarrowestNamedGap = 0.7;
constexpr double kWidthOfACause = 28;
constexpr double kFarthestNeighbour = 11;
constexpr double kArrowSpacing = 4;

constexpr std::size_t kUsualBytesPerSlice = 18;

struct Row {
  int top = 0;
  int height = 0;
};

struct Layout {
  std::vector<Row> rows;  ///< One for each lane.
  int height = 0;
  Html names;
};

std::string_view name_of(Side side) {
  constexpr std::array kSideNames{"CPU", "Queue", "GPU"};
  return kSideNames.at(static_cast<std::size_t>(side));
}

/// The share of a view that a lane must fill to get a row. One launch or kernel always matters, but
/// a row with a sliver of anything else looks empty.
double least_share_of(const Lanes& lanes, const Lane& lane) {
  constexpr double kVisible = 0.01;
  const Kind kind = lanes.labels[lane.slices.front().label].kind;
  const bool background =
      kind == Kind::Setup || kind == Kind::Range || kind == Kind::Function || kind == Kind::Idle;
  return background ? kVisible : 0;
}

Lanes without_empty_lanes(Lanes lanes, Interval window) {
  std::erase_if(lanes.lanes, [&](const Lane& lane) {
    Nanos covered = 0;
    for (const Slice& slice : lane.slices) covered += window.overlap(slice);
    return ratio(covered, window.length()) <= least_share_of(lanes, lane);
  });
  return lanes;
}

Layout lay_out(const Lanes& lanes) {
  Layout layout;
  std::optional<Side> side;
  for (const Lane& lane : lanes.lanes) {
    if (lane.side != side) {
      // Arrows need more room than the GPU's heading gives them.
      if (lane.side == Side::Gpu && side == Side::Cpu) layout.height += kHeadingHeight / 2;
      layout.names.add("<b style='top:{}px'>{}</b>", layout.height, name_of(lane.side));
      layout.height += kHeadingHeight;
      side = lane.side;
    }
    // The queue's name takes the place beside its own heading.
    const Row row = lane.side == Side::Queue ? Row{layout.height - kHeadingHeight / 2, kQueueHeight}
                                             : Row{layout.height, kLaneHeight};
    layout.names.add("<span style='top:{}px'>{}</span>", layout.height, lane.name);
    layout.rows.push_back(row);
    layout.height = row.top + row.height + kLaneGap;
  }
  return layout;
}

std::int64_t greatest_value(const Lane& lane) {
  std::int64_t greatest = 1;
  for (const Slice& slice : lane.slices) greatest = std::max(greatest, slice.value);
  return greatest;
}

std::string text_of(const Slice& slice, const Label& label, bool has_room) {
  if (label.kind == Kind::Iteration)
    return fmt::format("{}{}", has_room ? "iteration " : "", slice.value);
  if (label.kind != Kind::Timer && label.kind != Kind::WrongTimer) return label.name;
  return fmt::format("{}{}", has_room ? "reads " : "", format_time(slice.length()));
}

class StillPicture {
 public:
  StillPicture(Lanes lanes, Interval window)
      : all_(without_empty_lanes(std::move(lanes), window)),
        layout_(lay_out(all_)),
        window_(window),
        axis_(time_axis("time in this view", static_cast<double>(window.length()))) {}

  Html draw() && {
    const Lanes visible = cropped(all_, window_, kStillColumns);
    for (std::size_t lane = 0; lane < visible.lanes.size(); ++lane) draw_lane(visible, lane);
    draw_arrows();
    Html ticks;
    for (const Tick& tick : axis_.ticks) {
      ticks.add("<span style='left:{}%'>{}</span>", axis_.percent(tick.value), tick.label);
    }
    return markup(
        "<div class='lanes still' style='--height:{}px'><div class='lane-names'>{}</div>"
        "<div class='stage'><svg viewBox='0 0 100 {}' preserveAspectRatio='none' role='img' "
        "aria-label='Timeline'>{}</svg>{}<div class='x-ticks'>{}</div><p "
        "class='x-title'>{}</p></div></div>",
        layout_.height, layout_.names, layout_.height, shapes_, labels_, ticks, axis_.title);
  }

 private:
  double x(Nanos time) const { return axis_.percent(static_cast<double>(time - window_.start)); }

  void draw_lane(const Lanes& visible, std::size_t index) {
    const Lane& lane = visible.lanes[index];
    const Row row = layout_.rows[index];
    const auto deepest = static_cast<double>(greatest_value(all_.lanes[index]));
    std::map<Kind, Html> paths;
    std::vector<Slice> gaps;  // Narrow ones with the same cause share a label.
    for (const Slice& slice : lane.slices) {
      const Label& label = visible.labels[slice.label];
      const double left = x(slice.start);
      double width = x(slice.end) - left;
      double height = row.height;
      if (lane.side == Side::Queue) {
        height *= static_cast<double>(slice.value) / deepest;
      } else if (slice.count > 1 && slice.value < slice.length()) {
        width *= static_cast<double>(slice.value) / static_cast<double>(slice.length());
      } else if (slice.count == 1) {
        // A sliver between neighbours tells them apart.
        width = std::max(0.08, width - 0.1);
      }
      const int bottom = row.top + row.height;
      paths[label.kind].add("M{} {}V{}H{}V{}z", left, bottom, bottom - height, left + width,
                            bottom);
      if (label.kind != Kind::Idle) {
        if (slice.count == 1 && lane.side != Side::Queue) write_label(slice, row);
      } else if (!gaps.empty() && can_share_label(gaps.back(), slice)) {
        gaps.back().end = slice.end;
      } else if (width >= kNarrowestNamedGap) {
        gaps.push_back(slice);
      }
    }
    for (const Slice& gap : gaps) write_label(gap, row);
    for (const auto& [kind, path] : paths) {
      shapes_.add("<path class='solid {}' d='{}'/>", style_of(kind).ink, path);
    }
  }

  bool can_share_label(const Slice& gaps, const Slice& next) const {
    return gaps.label == next.label && x(next.start) - x(gaps.end) < kFarthestNeighbour &&
           x(gaps.end) - x(gaps.start) < kWidthOfACause;
  }

  void write_label(const Slice& slice, Row row) {
    const Label& label = all_.labels[slice.label];
    const double width = x(slice.end) - x(slice.start);
    if (width < kNarrowestLabel) return;
    labels_.add("<span class='box {}' style='left:{}%;width:{}%;top:{}px'>{}</span>",
                style_of(label.kind).ink, x(slice.start), width, row.top,
                prose(text_of(slice, label, width >= kRoomyLabel)));
  }

  void draw_arrows() {
    std::map<Index, Point> launches;
    Html lines;
    Html heads;
    for (std::size_t index = 0; index < all_.lanes.size(); ++index) {
      const Row row = layout_.rows[index];
      double previous = -kArrowSpacing;
      for (const Slice& slice : all_.lanes[index].slices) {
        if (slice.launch == 0 || !window_.holds(slice.start)) continue;
        const double left = x(slice.start);
        if (all_.lanes[index].side == Side::Cpu) {
          launches[slice.launch] = {left, static_cast<double>(row.top + row.height)};
        } else if (launches.contains(slice.launch) && left >= previous + kArrowSpacing) {
          const Point from = launches[slice.launch];
          lines.add("M{} {}L{} {}", from.x, from.y, left, row.top);
          heads.add("M{} {}h0", left, row.top);
          previous = left;
        }
      }
    }
    shapes_.add("<path class='line arrow' d='{}'/><path class='dots arrow' d='{}'/>", lines, heads);
  }

  Lanes all_;
  Layout layout_;
  Interval window_;
  Axis axis_;
  Html shapes_;
  Html labels_;
};

/// The format that assets/tracks.js reads: a column for each field, and differences where they are
/// shorter. Only labels that are in use are written.
std::string lanes_json(const Lanes& lanes) {
  std::map<Index, std::size_t> label_numbers;
  std::vector<std::string> labels;
  std::vector<std::string> objects;
  for (const Lane& lane : lanes.lanes) {
    std::array<std::vector<std::int64_t>, 6> columns;
    auto& [starts, lengths, names, launches, values, counts] = columns;
    Nanos start = lanes.span.start;
    std::int64_t launch = 0;
    for (const Slice& slice : lane.slices) {
      const auto [entry, is_new] = label_numbers.try_emplace(slice.label, labels.size());
      if (is_new) {
        const Label& label = lanes.labels[slice.label];
        labels.push_back(fmt::format(R"({{"kind":"{}","name":{},"detail":{}}})",
                                     style_of(label.kind).ink, json_string(label.name),
                                     json_string(label.detail)));
      }
      starts.push_back(slice.start - std::exchange(start, slice.start));
      lengths.push_back(slice.length());
      names.push_back(static_cast<std::int64_t>(entry->second));
      launches.push_back(slice.launch - std::exchange(launch, slice.launch));
      values.push_back(slice.value);
      counts.push_back(slice.count - 1);
    }
    for (auto& column : columns) {
      while (!column.empty() && column.back() == 0) column.pop_back();
    }
    objects.push_back(fmt::format(
        R"({{"name":{},"side":"{}","leastShare":{},"size":{},"startSteps":[{}],"lengths":[{}],)"
        R"("labels":[{}],"launchSteps":[{}],"values":[{}],"merged":[{}]}})",
        json_string(lane.name), name_of(lane.side), least_share_of(lanes, lane), lane.slices.size(),
        fmt::join(starts, ","), fmt::join(lengths, ","), fmt::join(names, ","),
        fmt::join(launches, ","), fmt::join(values, ","), fmt::join(counts, ",")));
  }
  return fmt::format(R"({{"length":{},"labels":[{}],"lanes":[{}]}})", lanes.span.length(),
                     fmt::join(labels, ","), fmt::join(objects, ","));
}

Html view_buttons(const TimelinePanel& panel, Interval span) {
  std::vector<View> views = panel.views;
  views.push_back(
      panel.diagnosis->report.windows
          ? View{"Whole window", "One typical window of this long run.", span}
          : View{"Whole run", "Everything that was recorded, from start to end.", span});
  Html buttons;
  for (const View& view : views) {
    const Html finding = view.finding ? markup(" data-finding='{}'", *view.finding) : Html();
    const Html title = view.finding ? prose(panel.diagnosis->report.findings[*view.finding].title)
                                    : Html(view.name);
    buttons.add("<button type='button' data-start='{}' data-end='{}' data-hint='{}'{}>{}</button>",
                view.window.start - span.start, view.window.end - span.start, view.hint, finding,
                title);
  }
  return markup("<div class='views script-only' role='group' aria-label='Views'>{}</div>", buttons);
}

Html legend_of(const Lanes& lanes) {
  std::array<bool, kKinds> used{};
  for (const Label& label : lanes.labels) used[static_cast<std::size_t>(label.kind)] = true;
  Html legend;
  for (std::size_t kind = 0; kind < kKinds; ++kind) {
    const KindStyle name = style_of(static_cast<Kind>(kind));
    if (!used[kind] || name.meaning.empty()) continue;
    legend.add("<span><i class='swatch {}'></i>{}</span>", name.ink, name.meaning);
  }
  return markup(
      "<div class='legend'>{}<span><i class='swatch thin arrow'></i>from a launch to its "
      "work</span></div>",
      legend);
}

Html notes_on(const Lanes& all, const Lanes& shipped) {
  std::vector<std::string> notes = all.omissions;
  const std::size_t count = count_slices(all);
  if (count_slices(shipped) < count) {
    notes.push_back(fmt::format(
        "To keep the page small, this timeline's {} boxes are merged into {}. Full detail is kept "
        "around each finding and in a stretch of the steady state.",
        format_count(static_cast<std::int64_t>(count)),
        format_count(static_cast<std::int64_t>(count_slices(shipped)))));
  }
  if (notes.empty()) return {};
  return markup("<p class='note script-only'>{} <code>--perfetto</code> writes every event.</p>",
                fmt::format("{}", fmt::join(notes, " ")));
}

Html timeline_panel(const TimelinePanel& panel, std::size_t most_bytes) {
  Lanes all = build_lanes(*panel.diagnosis, panel.device, panel.with_functions);
  Lanes shipped;
  std::string json;
  // Long names that never repeat can make a slice cost ten times the usual.
  for (std::size_t budget = most_bytes / kUsualBytesPerSlice;; budget = budget * 3 / 4) {
    shipped = within_budget(all, panel.views, budget);
    json = lanes_json(shipped);
    if (json.size() <= most_bytes || budget == 0) break;
  }
  const View& opening = panel.views.front();
  const Html buttons = view_buttons(panel, all.span);
  const Html legend = legend_of(all);
  const Html notes = notes_on(all, shipped);
  // Moved, since a long run's lanes take hundreds of megabytes.
  const Html still = panel.still ? StillPicture(std::move(all), opening.window).draw() : Html();
  return markup(
      "<figure class='timeline card{}' id='{}'><figcaption>{}</figcaption>{}"
      "<p class='hint' aria-live='polite'>{}</p>{}{}{}"
      "<script type='application/json'>{}</script></figure>\n",
      panel.still ? "" : " script-only", panel.id, panel.tab, buttons, opening.hint, still, legend,
      notes, Html::trusted(std::move(json)));
}

}  // namespace

Html timeline_group(const std::vector<TimelinePanel>& panels, std::size_t most_bytes) {
  if (panels.empty()) return {};
  Html tabs;
  for (const TimelinePanel& panel : panels) {
    tabs.add("<button type='button' aria-controls='{}'>{}</button>", panel.id, panel.tab);
  }
  // The first panel is the one that everybody sees: it gets a double share and what others leave.
  Html bodies;
  for (std::size_t index = panels.size(); index-- > 0;) {
    Html body = timeline_panel(panels[index], index == 0 ? most_bytes : most_bytes / (index + 2));
    most_bytes -= std::min(most_bytes / (index + 2), body.str().size());
    bodies = body += bodies;
  }
  Html html = markup(
      "<p>Time runs to the right, and each box is as wide as it took. The upper rows show the CPU, "
      "which queues work, and the lower ones the GPU, which does it. Arrows lead from a launch to "
      "its work.</p>"
      "<div class='timelines'>");
  if (panels.size() > 1) {
    html.add("<div class='tabs script-only' role='group' aria-label='Timelines'>{}</div>", tabs);
  }
  return html.add("{}</div>", bodies);
}

}  // namespace gpudiag::reports::html
