#include "bayesdyn/data/series.hpp"

#include <algorithm>

#include "bayesdyn/data/snap.hpp"
#include "core/order.hpp"

namespace bayesdyn {

template <class S>
void validate_snapshots(const Comm& comm, const Snapshots<S>& data) {
  all_or_throw(comm, [&] {
    if (data.source->times() != data.timeline.size()) {
      throw InputError("there are {} times for {} snapshots", data.timeline.size(),
                       data.source->times());
    }
    if (data.source->rows() != data.range.count) {
      throw InputError("a rank holds {} rows, but its range has {}", data.source->rows(),
                       data.range.count);
    }
    const std::vector<Index>& starts = data.variable_starts;
    if (starts.empty() || starts.front() != 0 ||
        starts.back() >= std::max<Index>(data.range.total, 1) ||
        std::ranges::adjacent_find(starts, std::greater_equal()) != starts.end()) {
      throw InputError("variable_starts must increase from 0 and stay below the row count {}",
                       data.range.total);
    }
    if (data.timeline.size() < 3) {
      throw InputError("at least 3 snapshots are needed, but the data have {}",
                       data.timeline.size());
    }
    data.timeline.validate();
  });
}

template <class S>
Series<S>::Series(const Comm& comm, const Snapshots<S>& data, RowScaling scaling)
    : data_(data), trajectories_(data.timeline.trajectories()) {
  validate_snapshots(comm, data);
  all_or_throw(comm, [&] {
    align_trajectories();
    if (scaling != RowScaling::none) standardise(scaling);
  });
  if (comm.any(data.weights.size() > 0)) apply_weights(comm);
}

template <class S>
void Series<S>::align_trajectories() {
  const Timeline& timeline = data_.timeline;
  RealVector since_start(timeline.size());
  for (Index j = 0; j < trajectories_; ++j) {
    since_start.segment(timeline.starts[j], timeline.length(j)) =
        timeline.times_of(j).array() - timeline.times[timeline.starts[j]];
  }
  if (const double span = since_start.maxCoeff(); span > 0) {
    since_start = snapped(since_start, span / std::round(span / timeline.step()));
  }

  const std::vector<Index> order =
      order_by(timeline.size(), [&](Index k) { return since_start[k]; });
  const double same = trajectories_ > 1 ? 1e-6 * timeline.step() : 0;
  std::vector<double> distinct;
  positions_.resize(timeline.size());
  for (const Index t : order) {
    if (distinct.empty() || since_start[t] > distinct.back() + same) {
      distinct.push_back(since_start[t]);
    }
    positions_[t] = std::ssize(distinct) - 1;
  }
  for (Index t = 1; t < timeline.size(); ++t) {
    if (positions_[t] > 0 && positions_[t] == positions_[t - 1]) {
      throw InputError("snapshots {} and {} are at almost the same time, {}", t, t + 1,
                       timeline.times[t]);
    }
  }
  elapsed_ = Eigen::Map<RealVector>(distinct.data(), std::ssize(distinct));
}

template <class S>
void Series<S>::standardise(RowScaling scaling) {
  shift_.setZero(rows());
  scale_.setOnes(rows());
  for_each_block(*data_.source, [&](Index first, const MatrixView<S>& block) {
    for (Index d = 0; d < block.cols(); ++d) {
      // Welford's recurrence leaves a constant row's variance exactly zero.
      S mean = 0;
      double squares = 0;
      double count = 0;
      for (const S value : block.col(d)) {
        if (!std::isfinite(std::norm(value))) continue;
        const S deviation = value - mean;
        ++count;
        if (scaling == RowScaling::unit_variance) mean += deviation / count;
        squares += std::real(deviation * Eigen::numext::conj(value - mean));
      }
      const Index at = (first + d) * trajectories_;
      shift_.segment(at, trajectories_).setConstant(mean);
      if (squares > 0) scale_.segment(at, trajectories_).setConstant(std::sqrt(count / squares));
    }
  });
}

template <class S>
void Series<S>::apply_weights(const Comm& comm) {
  const RealVector& given = data_.weights;
  all_or_throw(comm, [&] {
    if (given.size() != data_.range.count) {
      throw InputError("there are {} weights for {} rows", given.size(), data_.range.count);
    }
    for (Index d = 0; d < given.size(); ++d) {
      if (given[d] < 0 || std::isinf(given[d])) {
        throw InputError("row {} has the weight {}; weights must be finite and not negative",
                         data_.range.first + d + 1, given[d]);
      }
    }
  });
  const RealVector weights = (given.array() > 0).select(given, 0.0);
  const double total = comm.sum(weights.sum());
  if (total <= 0) throw InputError("no weight is above zero");
  const double mean = total / static_cast<double>(comm.sum(Index{(weights.array() > 0).count()}));
  if (scale_.size() == 0) {
    shift_.setZero(rows());
    scale_.setOnes(rows());
  }
  // A row of no weight has no say in the fit, but is still predicted.
  for (Index s = 0; s < rows(); ++s) {
    scale_[s] *= std::sqrt(std::max(weights[s / trajectories_] / mean, 1e-12));
  }
}

template <class S>
MatrixView<S> Series<S>::read(Index first, Index count, Matrix<S>& buffer) const {
  const Timeline& timeline = data_.timeline;
  const bool same_times = trajectories_ == 1 && times() == timeline.size();
  if (same_times && scale_.size() == 0) return data_.source->read(first, count, buffer);

  Matrix<S> raw;
  const MatrixView<S> block = data_.source->read(first / trajectories_, count / trajectories_, raw);
  if (same_times) {
    buffer = block;
  } else {
    buffer.setConstant(times(), count, gap);
    for (Index s = 0; s < count; ++s) {
      const Index start = timeline.starts[s % trajectories_];
      for (Index t = start; t < start + timeline.length(s % trajectories_); ++t) {
        if (positions_[t] >= 0) buffer(positions_[t], s) = block(t, s / trajectories_);
      }
    }
  }
  for (Index s = 0; s < count && scale_.size() > 0; ++s) {
    buffer.col(s) = (buffer.col(s).array() - shift_[first + s]) * scale_[first + s];
  }
  return buffer;
}

template <class S>
RealVector Series<S>::get_scales(Index first, Index count) const {
  RealVector scales = RealVector::Ones(count);
  if (scale_.size() > 0) scales = scale_.segment(first, count);
  const RealVector by_row = data_.source->get_scales(first / trajectories_, count / trajectories_);
  for (Index s = 0; s < count && by_row.size() > 0; ++s) scales[s] *= by_row[s / trajectories_];
  return scales;
}

template <class S>
std::string Series<S>::describe(Index series, Index time) const {
  const auto start = positions_.begin() + data_.timeline.starts[series % trajectories_];
  return fmt::format("row {}, snapshot {}", data_.range.first + series / trajectories_ + 1,
                     std::find(start, positions_.end(), time) - positions_.begin() + 1);
}

template <class S>
void Series<S>::keep_times(const std::vector<Index>& kept) {
  std::vector<Index> moved(times(), -1);
  for (Index i = 0; i < std::ssize(kept); ++i) moved[kept[i]] = i;
  for (Index& position : positions_) position = position >= 0 ? moved[position] : -1;
  elapsed_ = elapsed_(kept).eval();
}

template void validate_snapshots(const Comm&, const Snapshots<double>&);
template void validate_snapshots(const Comm&, const Snapshots<Complex>&);
template class Series<double>;
template class Series<Complex>;

}  // namespace bayesdyn
