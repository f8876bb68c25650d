#include "io/read/time_order.hpp"

#include <ranges>

#include "io/dates.hpp"

namespace bayesdyn::reading {
namespace {

// Restarts are rare. With more steps back than this, a file is unsorted or has repeated times.
constexpr Index min_snapshots_per_restart = 10;
constexpr Index max_restart_count = 1000;

constexpr std::string_view table_advice =
    "; a table has one line per time and one column per channel, and separate runs need a column "
    "named trajectory";

}  // namespace

std::string TrajectoryJoiner::format_location(Origin at) const {
  const FileTimeInfo& record = records_[at.record];
  if (record.lines.empty()) return fmt::format("{}, snapshot {}", record.path, at.snapshot + 1);
  return fmt::format("{}, line {:.0f}", record.path, record.lines[at.snapshot]);
}

std::string TrajectoryJoiner::format_origin_time(Origin at) const {
  return format_time(records_.front().axis, get_time(at));
}

void TrajectoryJoiner::throw_overlap(Origin first, Origin second) const {
  if (first.record != second.record) {
    throw InputError(
        "files overlap in time: {} is at {}, and {} at {}; if they are separate runs, give "
        "--separate-runs",
        format_location(first), format_origin_time(first), format_location(second),
        format_origin_time(second));
  }
  throw InputError("{}: time {} is repeated{}", format_location(second), format_origin_time(second),
                   records_[second.record].lines.empty() ? "" : table_advice);
}

// Sorting would misplace the snapshots after a counter's wrap-around or the end of summer time.
void TrajectoryJoiner::check_clock_reset(const Run& whole, std::span<const Origin> segment) const {
  if (whole.size() < 2 || segment.size() < 2) return;
  const TimeAxis& axis = records_.front().axis;
  const double step = get_time(whole.back()) - get_time(whole[whole.size() - 2]);
  std::string_view cause;
  if (!axis.has_dates()) {
    if (get_time(whole.front()) - get_time(segment.back()) > 2 * step) {
      cause =
          "a counter that wraps around needs unwrapping, and separate runs need a column named "
          "trajectory";
    }
  } else if (!records_.front().lines.empty()) {
    const double shift =
        (get_time(whole.back()) + step - get_time(segment.front())) * *axis.seconds;
    const std::optional<Date> date = parse_date(format_origin_time(segment.front()), true);
    if (std::abs(shift - 3600) < 1 && date && date->seconds <= 3 * 3600) {
      cause = "if summer time ends there, give the dates in UTC or with their offsets";
    }
  }
  if (cause.empty()) return;
  throw InputError("{}: times must rise, but {} follows {}; {}", format_location(segment.front()),
                   format_origin_time(segment.front()), format_origin_time(whole.back()), cause);
}

// Both are in strictly increasing time order, and `whole` stays so.
void TrajectoryJoiner::append_segment(Run& whole, std::span<const Origin> segment,
                                      bool may_restart) {
  const auto time = [&](Origin at) { return get_time(at); };
  const auto find_span = [&](auto& run, double first, double last) {
    return std::ranges::subrange(std::ranges::lower_bound(run, first, {}, time),
                                 std::ranges::upper_bound(run, last, {}, time));
  };
  const Index total = std::ssize(whole) + std::ssize(segment);
  const auto overlap = find_span(whole, time(segment.front()), time(segment.back()));
  const Index first = overlap.begin() - whole.begin();
  // A restart repeats the end of a run. Another station or ensemble member overlaps most of it.
  if (2 * overlap.size() > std::max(whole.size(), segment.size())) {
    if (overlap.front().record != segment.front().record)
      throw_overlap(overlap.back(), segment.front());
    may_restart = false;
  }
  if (may_restart && first >= 2 && overlap.size() >= 3) {
    // With adaptive steps, a restart samples the overlap at other times but at a similar density.
    const auto resampled = find_span(segment, time(segment.front()), time(overlap.back()));
    if (2 * resampled.size() >= overlap.size()) whole.erase(overlap.begin(), overlap.end());
  }
  Run tail;
  const std::span earlier = std::span(whole).subspan(first);
  // Of equal times, set_union takes the first range's.
  std::ranges::set_union(segment, earlier, std::back_inserter(tail), {}, time, time);
  if (!may_restart && tail.size() < earlier.size() + segment.size()) {
    for (const Origin at : segment) {
      if (const auto same = find_span(earlier, time(at), time(at)); !same.empty()) {
        throw_overlap(same.front(), at);
      }
    }
  }
  whole.resize(first);
  whole.append_range(tail);
  if (replaced_count_ == 0) first_restart_ = segment.front();
  replaced_count_ += total - std::ssize(whole);
}

Run TrajectoryJoiner::sort_part(Run part) {
  const auto time = [&](Origin at) { return get_time(at); };
  Index fall_count = 0;
  for (std::size_t i = 0; i < part.size(); ++i) {
    if (!std::isfinite(time(part[i]))) {
      throw InputError("{}: the time is missing or infinite", format_location(part[i]));
    }
    if (i > 0 && time(part[i]) <= time(part[i - 1])) ++fall_count;
  }
  if (fall_count == 0) return part;

  if (fall_count > std::min(std::ssize(part) / min_snapshots_per_restart, max_restart_count)) {
    std::ranges::stable_sort(part, {}, time);
    const auto repeated = std::ranges::adjacent_find(part, {}, time);
    if (repeated != part.end()) throw_overlap(repeated[0], repeated[1]);
    is_reordered_ = true;
    return part;
  }
  Run whole;
  const auto rises = [&](Origin a, Origin b) { return time(a) < time(b); };
  for (const std::span<const Origin> segment : part | std::views::chunk_by(rises)) {
    check_clock_reset(whole, segment);
    const Index replaced_before = replaced_count_;
    const bool is_first = whole.empty();
    // Segments that start together are separate runs.
    append_segment(whole, segment, !is_first && rises(whole.front(), segment.front()));
    is_reordered_ = is_reordered_ || (!is_first && replaced_count_ == replaced_before);
  }
  return whole;
}

Run TrajectoryJoiner::join(std::vector<Run> parts) {
  for (Run& part : parts) part = sort_part(std::move(part));
  const auto get_start = [&](const Run& part) { return get_time(part.front()); };
  std::ranges::stable_sort(parts, {}, get_start);
  if (const auto same = std::ranges::adjacent_find(parts, {}, get_start); same != parts.end()) {
    throw_overlap(same[0].front(), same[1].front());
  }
  Run whole = std::move(parts.front());
  for (const Run& part : parts | std::views::drop(1)) append_segment(whole, part, true);
  return whole;
}

void TrajectoryJoiner::add_notes(Notes& notes) const {
  if (is_reordered_) notes.emplace_back("the snapshots were sorted by time");
  if (replaced_count_ == 0) return;
  notes.push_back(fmt::format(
      "times overlap from {} ({}), as after a restart: later snapshots replace {} earlier ones",
      format_origin_time(first_restart_), format_location(first_restart_), replaced_count_));
}

}  // namespace bayesdyn::reading
