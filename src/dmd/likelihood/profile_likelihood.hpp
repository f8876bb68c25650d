#pragma once

#include <memory>

#include "dmd/likelihood/count_sketch.hpp"
#include "dmd/modes/basis.hpp"
#include "dmd/modes/rate_prior.hpp"
#include "vmf/imputed_data.hpp"

namespace bayesdyn {

/// Complete data split into their parts along and across the modes.
template <class S>
struct Projection {
  BasisQr<S> basis_qr;
  Matrix<S> along;  ///< Qᴴ F.
  /// F − Q Qᴴ F. For a wide F, that of a sketch with the same expected F Fᴴ.
  Matrix<S> residual;
  double residual_energy = 0;  ///< With the variance floor's share.
  /// The eigenvalues λ, largest first, and eigenvectors of the series' covariance along Q.
  RealVector variances;
  Matrix<S> axes;
  /// What a sketch adds to 1 / (the number of independent series that the residual is worth).
  double sketch_scatter = 0;
};

/// The centred prior's likelihood for complete data. The series are N(0, Q H Qᴴ + σ² I), and the
/// covariance H of their amplitudes takes its optimum at each ω and σ, which has eigenvalues
/// max(λ − σ², 0). An evaluation costs O(T K min(T, D)), and sends no message.
template <class S>
class ProfileLikelihood {
 public:
  /// `grid` and `data` must outlive this and its copies, which are cheap.
  ProfileLikelihood(const TimeGrid& grid, const ImputedData<S>& data);

  /// Two far cheaper stand-ins, which are the profile itself unless the factor is wide. That of the
  /// sketch is right on average. The other is exact within about a radian per record of these
  /// rates, but its residual is of no use.
  [[nodiscard]] ProfileLikelihood sketched() const;
  [[nodiscard]] ProfileLikelihood near(const Dynamics& dynamics) const;

  /// Fixes H = variance · I instead. If infinite, the likelihood is that of least squares.
  void fix_amplitude_variance(double variance) { amplitude_variance_ = variance; }

  [[nodiscard]] const TimeGrid& grid() const { return grid_; }
  [[nodiscard]] const ImputedData<S>& data() const { return data_; }
  [[nodiscard]] double series() const { return static_cast<double>(data_.spectrum.count); }
  [[nodiscard]] double flops(const ModeSet& modes) const;

  [[nodiscard]] std::optional<Projection<S>> project(const Dynamics& dynamics) const;
  /// (F − Q Qᴴ F) X, never of a sketch.
  [[nodiscard]] Matrix<S> residual_times(const Projection<S>& projection, const Matrix<S>& x) const;
  /// The σ² of greatest likelihood.
  [[nodiscard]] double estimate_noise_variance(const Projection<S>& projection) const;
  /// The eigenvalues of H.
  [[nodiscard]] Eigen::ArrayXd signal(const Projection<S>& projection, double variance) const;
  /// The weight of each of H's directions in the rates' score.
  [[nodiscard]] RealVector gains(const Projection<S>& projection, double variance) const;

  /// With derivatives, the gradient and Gauss–Newton curvature are over the rates and then log σ.
  [[nodiscard]] Evaluation evaluate(const ModeSet& modes, const Projection<S>& projection,
                                    double variance, bool derivatives) const;
  /// The value alone, at about a third of the cost. −∞ if the modes are linearly dependent.
  [[nodiscard]] double evaluate_value(const Dynamics& dynamics, double variance) const;
  /// The curvature alone, over the rates.
  [[nodiscard]] RealMatrix curvature(const ModeSet& modes, const Projection<S>& projection,
                                     double variance) const;

  /// For each mode, the energy that it alone explains, beyond what noise would give.
  [[nodiscard]] RealVector compute_unique_energies(const ModeSet& modes,
                                                   const Projection<S>& projection) const;

  /// The log posterior of the rates, with its derivatives, at the best σ. −∞ if the modes are
  /// linearly dependent.
  [[nodiscard]] Evaluation evaluate_posterior(const Dynamics& dynamics,
                                              const RatePrior& prior) const;

  /// The nearest maximum of likelihood times prior, with σ at its best.
  [[nodiscard]] Dynamics maximize_posterior(const Dynamics& start, const RatePrior& prior,
                                            const MaximiseOptions& options) const;
  /// The same, but on the sketch if all modes are so strong that it makes no difference.
  [[nodiscard]] Dynamics maximize_sketched_posterior(const Dynamics& start, const RatePrior& prior,
                                                     const MaximiseOptions& options) const;

 private:
  [[nodiscard]] const Matrix<S>& factor() const {
    return own_factor_ ? *own_factor_ : data_.spectrum.factor;
  }
  // `variances` are those of a `Projection`, or its nonzero ones.
  [[nodiscard]] double compute_log_likelihood(const Eigen::ArrayXd& variances,
                                              const Eigen::ArrayXd& signals, double residual_energy,
                                              double variance) const;
  // Xᴴ times the wide factor's trailing columns.
  [[nodiscard]] Matrix<S> trailing_along(const Matrix<S>& x) const;

  const TimeGrid& grid_;
  const ImputedData<S>& data_;
  std::shared_ptr<const Matrix<S>> own_factor_;   // A sketch or a local basis; null if the data's.
  Index unsketched_column_count_ = 0;             // If it is a sketch: its leading columns.
  std::shared_ptr<const CountSketch<S>> sketch_;  // Corrects the sketch.
  double unseen_energy_ = 0;                      // Across the modes, and in no column.
  std::optional<double> amplitude_variance_;
};

}  // namespace bayesdyn
