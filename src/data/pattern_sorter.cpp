#include "data/pattern_sorter.hpp"

#include <map>

namespace bayesdyn {
namespace {

// Squares, and their sums and reciprocals, must stay within double precision.
constexpr double largest_value = 1e100;

}  // namespace

template <class S>
void BatchList<S>::add(const Eigen::Ref<const Vector<S>>& values, double count) {
  if (batches_.empty() || used_ == capacity_) {
    batches_.push_back({Matrix<S>(times_, capacity_), RealVector(capacity_)});
    used_ = 0;
  }
  batches_.back().values.col(used_) = values;
  batches_.back().counts[used_++] = count;
}

template <class S>
std::vector<GappyBatch<S>> BatchList<S>::finish() && {
  if (!batches_.empty()) {
    batches_.back().values.conservativeResize(Eigen::NoChange, used_);
    batches_.back().counts.conservativeResize(used_);
  }
  return std::move(batches_);
}

template <class S>
PatternSorter<S>::PatternSorter(const Series<S>& series, Route route)
    : series_(series),
      route_(route),
      stored_(series.times()),
      max_stored_count_(series.get_snapshots().gappy_row_memory /
                        get_stored_series_bytes<S>(series.times())),
      streamed_counts_(RealVector::Zero(series.times())) {}

template <class S>
void PatternSorter<S>::check(Index series, const Eigen::Ref<const Vector<S>>& values) const {
  const auto too_large = values.array().abs2() > largest_value * largest_value;
  if (too_large.count() == 0) return;
  Index time = 0;
  while (!too_large[time]) ++time;
  if (std::isinf(std::abs(values[time]))) {
    throw InputError("the value at {} is infinite; mark missing values as NaN",
                     series_.describe(series, time));
  }
  throw InputError("the value at {} is {:g} in size, above the limit of {:g}",
                   series_.describe(series, time), std::abs(values[time]), largest_value);
}

template <class S>
ColumnSum<S>& PatternSorter<S>::sum_of(Group& group) const {
  if (!group.sum) group.sum = std::make_unique<ColumnSum<S>>(series_.times(), route_);
  return *group.sum;
}

// Adds each column to its group's sum, a group at a time; a null group skips the column.
template <class S>
void PatternSorter<S>::accumulate(const std::vector<Group*>& groups, const MatrixView<S>& block) {
  std::map<Group*, std::vector<Index>> members;
  for (Index d = 0; d < block.cols(); ++d) {
    if (groups[d] != nullptr) members[groups[d]].push_back(d);
  }
  for (const auto& [group, columns] : members) {
    Matrix<S> values = block(Eigen::indexing::all, columns);
    Mask::take_from(values);
    sum_of(*group).add(values);
  }
}

template <class S>
void PatternSorter<S>::add(Index first, const MatrixView<S>& block) {
  const Index times = block.rows();
  if (block.squaredNorm() < largest_value * largest_value) {
    Group& complete = groups_[pattern_of(block.data(), times)];
    complete.count += block.cols();
    sum_of(complete).add(block);
    return;
  }
  const Pattern never((times + 7) / 8, '\0');
  std::vector<Group*> frequent(block.cols(), nullptr);
  for (Index d = 0; d < block.cols(); ++d) {
    check(first + d, block.col(d));
    Pattern pattern = pattern_of(block.col(d).data(), times);
    if (pattern == never) continue;
    const bool is_full = static_cast<double>(stored_groups_.size() + 1) > max_stored_count_;
    if (is_full && block.col(d).hasNaN()) {
      if (const auto known = groups_.find(pattern); known == groups_.end() || !known->second.sum) {
        is_streamed_.resize(series_.rows());
        is_streamed_[first + d] = true;
        streamed_counts_.array() += (!block.col(d).array().isNaN()).template cast<double>();
        continue;
      }
    }
    Group& group = groups_[std::move(pattern)];
    if (++group.count > times || group.sum || is_full) {
      frequent[d] = &group;
    } else {
      stored_.add(block.col(d), 1);
      stored_groups_.push_back(&group);
    }
  }
  accumulate(frequent, block);
}

template <class S>
RealVector PatternSorter<S>::observed() const {
  RealVector counts = streamed_counts_;
  for (const auto& [pattern, group] : groups_) {
    for (Index t = 0; t < counts.size(); ++t)
      counts[t] += time_bit(pattern.data(), t) ? group.count : 0;
  }
  return counts;
}

template <class S>
Index PatternSorter<S>::series() const {
  Index count = std::ranges::count(is_streamed_, true);
  for (const auto& [pattern, group] : groups_) count += group.count;
  return count;
}

template <class S>
typename PatternSorter<S>::Sorted PatternSorter<S>::finish(const std::vector<Index>& kept,
                                                           Index rank) && {
  Vector<S> column = Vector<S>::Constant(series_.times(), gap);
  column(kept).setZero();
  Group& complete = groups_[pattern_of(column.data(), column.size())];
  sum_of(complete);

  BatchList<S> gappy(std::ssize(kept));
  auto next_group = stored_groups_.begin();
  for (GappyBatch<S>& batch : std::move(stored_).finish()) {
    std::vector<Group*> frequent(batch.values.cols(), nullptr);
    for (Index d = 0; d < batch.values.cols(); ++d, ++next_group) {
      if ((*next_group)->sum) {
        frequent[d] = *next_group;
      } else {
        gappy.add(batch.values(kept, d), 1);
      }
    }
    accumulate(frequent, batch.values);
    batch = {};
  }

  bool needs_qr = false;
  for (auto& [pattern, group] : groups_) {
    if (!group.sum || &group == &complete) continue;
    const Spectrum<S> spectrum = std::move(*group.sum).spectrum(Comm());
    needs_qr = needs_qr || spectrum.needs_qr(rank);
    for (Index j = 0; j < spectrum.factor.cols(); ++j) {
      for (const Index t : kept)
        column[t] = time_bit(pattern.data(), t) ? spectrum.factor(t, j) : S{gap};
      gappy.add(column(kept), static_cast<double>(group.count) / spectrum.factor.cols());
    }
  }
  return {std::move(*complete.sum), std::move(gappy).finish(), std::move(is_streamed_), needs_qr};
}

template class BatchList<double>;
template class BatchList<Complex>;
template class PatternSorter<double>;
template class PatternSorter<Complex>;

}  // namespace bayesdyn
