#pragma once

#include "bayesdyn/lfm/fit.hpp"
#include "lfm/path.hpp"

namespace bayesdyn::lfm {

/// One free direction among the packed parameters, with a wide Gaussian prior and bounds.
struct Coordinate {
  Index first = 0;  ///< The packed entries that it sets: shared noise sets several.
  Index count = 1;
  bool logarithmic = true;
  double centre = 0;
  double sd = 1;
  double lower = -infinity;
  double upper = infinity;
};

/// Parameters with what is needed to go on learning them.
struct Guess {
  Parameters parameters;
  RealVector amplitude_centre;  ///< Of each force's prior.
  bool force_lengths = false;   ///< Each force has its own length-scale.
  bool channel_noise = false;   ///< Each channel has its own noise level.

  auto fields() {
    gp::Hyperparameters& prior = parameters.prior;
    return std::tie(prior.forces, prior.noise, prior.disturbance, prior.shared_disturbance,
                    parameters.coefficients, amplitude_centre, force_lengths, channel_noise);
  }
};

/// Maximises the Laplace evidence over the parameters by Fisher scoring, moving the paths along.
/// The gradient and the information both come from differences of the Kalman filter's innovations,
/// so any parameter can be learned. Collective; sums run in the windows' order on any rank count.
class Learner {
 public:
  /// `paths` are this rank's. A discrepancy of zero stays zero.
  Learner(const Comm& comm, const Model& model, const Options& options, std::vector<Path> paths,
          Guess guess);

  /// Returns whether there is more to gain.
  bool step();
  void run(Index max_steps);

  /// The same paths under another guess.
  [[nodiscard]] Learner with(Guess guess) const {
    return {*comm_, *model_, *options_, paths_, std::move(guess)};
  }
  /// With the paths held where they are.
  [[nodiscard]] double log_likelihood(const Parameters& parameters) const;

  [[nodiscard]] const Guess& guess() const { return guess_; }
  [[nodiscard]] const Parameters& parameters() const { return guess_.parameters; }
  [[nodiscard]] std::vector<Path>& paths() { return paths_; }
  [[nodiscard]] const std::vector<Coordinate>& coordinates() const { return coordinates_; }
  [[nodiscard]] Index steps() const { return steps_; }

  /// As of the last step. The evidence has the parameters integrated out.
  [[nodiscard]] double log_evidence() const { return log_evidence_; }
  /// The log evidence plus the log prior odds of the discrepancy.
  [[nodiscard]] double merit() const;
  [[nodiscard]] double expected_gain() const { return gain_; }
  [[nodiscard]] bool converged() const;
  /// F with F Fᵀ the coordinates' posterior covariance.
  [[nodiscard]] const RealMatrix& covariance_factor() const { return covariance_factor_; }

 private:
  [[nodiscard]] Parameters at(const RealVector& position) const;
  [[nodiscard]] double log_prior(const RealVector& position) const;
  [[nodiscard]] RealVector score_of(Path& path) const;
  void score();
  [[nodiscard]] RealVector direction(double damping) const;
  bool try_move(const RealVector& move);
  void settle(double tolerance);

  const Comm* comm_;
  const Model* model_;
  const Options* options_;
  std::vector<Path> paths_;
  Guess guess_;
  std::vector<Coordinate> coordinates_;
  RealVector position_;
  RealVector gradient_;
  RealMatrix information_;
  RealMatrix covariance_factor_;
  RealVector last_move_;
  double value_ = -infinity;
  double log_evidence_ = -infinity;
  double gain_ = infinity;
  double change_ = infinity;
  double radius_ = 1;
  Index steps_ = 0;
};

}  // namespace bayesdyn::lfm
