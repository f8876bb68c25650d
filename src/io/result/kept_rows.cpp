#include "io/result/kept_rows.hpp"

#include <algorithm>

namespace bayesdyn {
namespace {

// What the choice of rows needs to know of this rank's.
struct RowSurvey {
  std::vector<bool> observed;
  std::vector<double> peaks;     // Each leading mode's largest squared size,
  std::vector<Index> peak_rows;  // and the first row that has it.

  void add(const RealVector& noise, const ComplexMatrix& modes, Index first, Index runs) {
    for (Index series = 0; series < noise.size(); series += runs) {
      observed.push_back(!noise.segment(series, runs).array().isNaN().all());
    }
    for (Index series = 0; series < modes.cols(); ++series) {
      for (Index mode = 0; mode < std::ssize(peaks); ++mode) {
        const double size = std::norm(modes(mode, series));
        if (!(size > peaks[mode])) continue;
        peaks[mode] = size;
        peak_rows[mode] = first + series / runs;
      }
    }
  }
};

template <class S>
RowSurvey survey_of(const Snapshots<S>& data, const Fit<S>& fit) {
  const RowRange range = data.range;
  const Index runs = data.timeline.trajectories();
  const Index modes = std::min<Index>(fit.shared.modes.modes(), 4);
  RowSurvey survey{{}, std::vector<double>(modes, -1), std::vector<Index>(modes, range.total)};
  if (!fit.slabs) survey.add(fit.rows.noise, fit.spatial.mean, range.first, runs);
  for (Index first = 0; fit.slabs && first < range.count; first += fit.slabs->rows) {
    RowPosterior<S> rows;
    SpatialModes spatial;
    fit.slabs->compute(first, std::min(fit.slabs->rows, range.count - first), rows, spatial);
    survey.add(rows.noise, spatial.mean, range.first + first, runs);
  }
  return survey;
}

// `count` rows, evenly spread over those that were observed.
std::vector<Index> spread_rows(const Comm& comm, const std::vector<bool>& observed, RowRange range,
                               Index count) {
  const Index local = std::count(observed.begin(), observed.end(), true);
  const RowRange seen = range_of(comm, local);
  count = std::min(count, seen.total);

  RealVector rows = RealVector::Zero(count);
  Index row = -1;
  Index position = seen.first - 1;
  for (Index i = 0; i < count; ++i) {
    const Index target = (2 * i + 1) * seen.total / (2 * count);
    if (target < seen.first || target >= seen.end()) continue;
    while (position < target) position += Index{observed[++row]};
    rows[i] = static_cast<double>(range.first + row);
  }
  comm.sum_in_place(rows);
  return {rows.begin(), rows.end()};
}

template <class S>
std::vector<Index> default_rows(const Comm& comm, const Snapshots<S>& data, const Fit<S>& fit) {
  constexpr Index small_table = 64;
  constexpr Index most_entries = 1 << 19;
  const RowSurvey survey = all_or_throw(comm, [&] { return survey_of(data, fit); });
  const auto spread = [&](Index count) {
    return spread_rows(comm, survey.observed, data.range, count);
  };
  if (data.range.total <= std::min(small_table, most_entries / data.timeline.size())) {
    return spread(data.range.total);
  }
  std::vector<Index> rows = spread(4);
  for (std::size_t mode = 0; mode < survey.peaks.size(); ++mode) {
    const bool holds_peak = survey.peaks[mode] == comm.max(survey.peaks[mode]);
    const Index row = -comm.max(-(holds_peak ? survey.peak_rows[mode] : data.range.total));
    if (row < data.range.total) rows.push_back(row);
  }
  return rows;
}

}  // namespace

template <class S>
KeptRows<S> keep_rows(const Comm& comm, const Snapshots<S>& data, const Fit<S>& fit,
                      std::vector<Index> requested) {
  if (requested.empty()) requested = default_rows(comm, data, fit);
  std::ranges::sort(requested);
  requested.erase(std::unique(requested.begin(), requested.end()), requested.end());

  const auto begin = std::ranges::lower_bound(requested, data.range.first);
  Matrix<S> local(data.timeline.size(),
                  std::ranges::lower_bound(requested, data.range.end()) - begin);
  all_or_throw(comm, [&] {
    Matrix<S> buffer;
    for (Index i = 0; i < local.cols(); ++i) {
      local.col(i) = data.source->read(begin[i] - data.range.first, 1, buffer);
    }
  });
  return {std::move(requested), comm.gather_columns(local)};
}

#define BAYESDYN_INSTANTIATE(S)                                                      \
  template KeptRows<S> keep_rows<S>(const Comm&, const Snapshots<S>&, const Fit<S>&, \
                                    std::vector<Index>);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
