#pragma once

#include <string>
#include <unordered_map>

#include "bayesdyn/data/reduced.hpp"
#include "data/time_bits.hpp"

namespace bayesdyn {

/// One bit for each time, set where a series was observed.
using Pattern = std::string;

template <class S>
Pattern pattern_of(const S* values, Index times) {
  Pattern pattern((times + 7) / 8, '\0');
  set_time_bits(pattern.data(), times, [&](Index t) { return !is_gap(values[t]); });
  return pattern;
}

/// The number of columns that the likelihood's kernels work on at once.
inline Index get_batch_capacity(Index times) {
  return std::clamp<Index>((1 << 22) / times, 8, 128);
}

/// The bytes that a stored gappy series takes, with its pattern and bookkeeping.
template <class S>
double get_stored_series_bytes(Index times) {
  return static_cast<double>(times) * (sizeof(S) + 1.0 / 8) + 130;
}

/// Collects columns into batches.
template <class S>
class BatchList {
 public:
  explicit BatchList(Index times) : times_(times), capacity_(get_batch_capacity(times)) {}

  void add(const Eigen::Ref<const Vector<S>>& values, double count);
  [[nodiscard]] std::vector<GappyBatch<S>> finish() &&;

 private:
  Index times_;
  Index capacity_;
  Index used_ = 0;  // Columns of the last batch.
  std::vector<GappyBatch<S>> batches_;
};

/// Sorts one rank's series by their pattern of gaps. A pattern that more than T series share is
/// accumulated instead of stored. Series beyond `Snapshots::gappy_row_memory` are only marked.
template <class S>
class PatternSorter {
 public:
  PatternSorter(const Series<S>& series, Route route);

  /// Throws InputError for a value that is infinite or too large.
  void add(Index first, const MatrixView<S>& block);

  /// How many series were observed at each time.
  [[nodiscard]] RealVector observed() const;
  [[nodiscard]] Index series() const;

  struct Sorted {
    ColumnSum<S> complete;             ///< Observed at all the `kept` times; zero at the others.
    std::vector<GappyBatch<S>> gappy;  ///< At the `kept` times only.
    std::vector<bool> is_streamed;     ///< For each series, or empty if none is.
    bool needs_qr = false;
  };
  [[nodiscard]] Sorted finish(const std::vector<Index>& kept, Index rank) &&;

 private:
  struct Group {
    Index count = 0;
    std::unique_ptr<ColumnSum<S>> sum;
  };

  void check(Index series, const Eigen::Ref<const Vector<S>>& values) const;
  ColumnSum<S>& sum_of(Group& group) const;
  void accumulate(const std::vector<Group*>& groups, const MatrixView<S>& block);

  const Series<S>& series_;
  Route route_;
  std::unordered_map<Pattern, Group> groups_;
  BatchList<S> stored_;
  std::vector<Group*> stored_groups_;
  double max_stored_count_;
  std::vector<bool> is_streamed_;
  RealVector streamed_counts_;  // Of the streamed series observed at each time.
};

}  // namespace bayesdyn
