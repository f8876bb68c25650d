#pragma once

#include "bayesdyn/data/snapshots.hpp"

namespace bayesdyn {

enum class RowScaling {
  none,
  unit_power,     ///< Divide each row by its root mean square.
  unit_variance,  ///< Subtract its mean first.
};

/// Snapshots as the models see them. Each trajectory of each row is a series of its own, numbered
/// row · trajectories + trajectory, on the time since the trajectory began; a trajectory has gaps
/// at the others' times. Values are (y − shift) · scale, where the scale includes √weight.
template <class S>
class Series final : public RowSource<S> {
 public:
  /// Checks the data's shape, times and weights. Collective.
  Series(const Comm& comm, const Snapshots<S>& data, RowScaling scaling);

  [[nodiscard]] Index rows() const override { return data_.range.count * trajectories_; }
  [[nodiscard]] Index times() const override { return elapsed_.size(); }
  [[nodiscard]] Index block_rows() const override {
    return data_.source->block_rows() * trajectories_;
  }
  /// `first` and `count` are multiples of the number of trajectories.
  MatrixView<S> read(Index first, Index count, Matrix<S>& buffer) const override;

  [[nodiscard]] Index trajectories() const { return trajectories_; }
  [[nodiscard]] const RealVector& elapsed() const { return elapsed_; }
  [[nodiscard]] const Snapshots<S>& get_snapshots() const { return data_; }
  [[nodiscard]] Index get_variable_index(Index series) const {
    return data_.get_variable_index(data_.range.first + series / trajectories_);
  }
  /// One entry per local series, or none if the values are unchanged.
  [[nodiscard]] const Vector<S>& shift() const { return shift_; }
  [[nodiscard]] const RealVector& scale() const { return scale_; }
  /// The scales of these series times those of the source, with 1 where there are none.
  [[nodiscard]] RealVector get_scales(Index first, Index count) const override;
  [[nodiscard]] bool is_scaled() const {
    return scale_.size() > 0 || data_.source->get_scales(0, std::min<Index>(rows(), 1)).size() > 0;
  }

  /// Names an entry as the user knows it.
  [[nodiscard]] std::string describe(Index series, Index time) const;

  /// Leaves out all times but these.
  void keep_times(const std::vector<Index>& kept);

 private:
  void align_trajectories();
  void standardise(RowScaling scaling);
  void apply_weights(const Comm& comm);

  Snapshots<S> data_;
  Index trajectories_;
  RealVector elapsed_;
  std::vector<Index> positions_;  // Of each snapshot in `elapsed_`; −1 if left out.
  Vector<S> shift_;
  RealVector scale_;
};

}  // namespace bayesdyn
