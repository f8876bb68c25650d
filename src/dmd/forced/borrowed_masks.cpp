#include "dmd/forced/borrowed_masks.hpp"

#include "core/tuning.hpp"

namespace bayesdyn::forced {

GapMask borrow_gap_mask(const GapMask& is_missing, Random random) {
  const Index times = is_missing.rows();
  const Matrix<Index> observed = (!is_missing).cast<Index>();
  Indices count_by_time = observed.rowwise().sum();
  const Indices count_by_row = observed.colwise().sum().transpose();
  Indices spare_by_row = count_by_row / 3;
  Index remaining = observed.sum() / tuning.snapshots_per_regressor;
  GapMask is_hidden = GapMask::Constant(times, is_missing.cols(), false);
  for (Index attempt = 0; attempt < tuning.block_count && remaining > 0; ++attempt) {
    const auto shift = static_cast<Index>(1 + random() % (times - 1));
    const auto start = static_cast<Index>(random() % times);
    const Indices spare_before = spare_by_row;
    for (Index step = 0; step < times && remaining > 0; ++step) {
      const Index t = (start + step) % times;
      for (Index d = 0; d < is_missing.cols(); ++d) {
        // After the first shift, a row takes a whole copy of its gaps or nothing, so that copies
        // are not cut short.
        const bool has_room =
            attempt == 0 ? spare_by_row[d] > 0 : spare_before[d] >= times - count_by_row[d];
        if (!has_room || !is_missing((t + shift) % times, d) || is_missing(t, d) ||
            is_hidden(t, d) || count_by_time[t] == 1)
          continue;
        is_hidden(t, d) = true;
        --count_by_time[t];
        --spare_by_row[d];
        --remaining;
      }
    }
  }
  return is_hidden;
}

double compute_mean_visible_share(const GapMask& is_counted, const GapMask& is_missing) {
  const Eigen::ArrayXd counts = is_counted.rowwise().count().cast<double>();
  return (counts * (!is_missing).cast<double>().rowwise().mean()).sum() / counts.sum();
}

double compute_mean_gap_length(const GapMask& is_missing) {
  const Index last = is_missing.rows() - 1;
  const Index gap_count = is_missing.row(0).count() +
                          (is_missing.bottomRows(last) && !is_missing.topRows(last)).count();
  return static_cast<double>(is_missing.count()) /
         static_cast<double>(std::max<Index>(gap_count, 1));
}

}  // namespace bayesdyn::forced
