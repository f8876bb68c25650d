#include <algorithm>
#include <numbers>

#include "baselines/record.hpp"
#include "bayesdyn/core/random.hpp"
#include "bayesdyn/linalg/dense.hpp"
#include "bayesdyn/parallel/sum_together.hpp"
#include "bayesdyn/vmf/factorise.hpp"
#include "core/order.hpp"

namespace bayesdyn {
namespace {

constexpr Index highest_rank = 200;
constexpr Index highest_chosen_rank = 40;
// The shape of the inverse gamma priors, and their scale relative to a first estimate.
constexpr double vague = 1e-3;
// For data of unit root mean square. It is well above what cancels in the sum of squares.
constexpr double least_variance = 1e-14;
// The rows whose pairs have about this many entries stay in cache for all of a sweep's work on
// them.
constexpr Index block_entries = 1 << 13;

// CN(P⁻¹ b, P⁻¹) for each column b of `shifts`, where P = I + `information`.
ComplexMatrix draw_gaussians(const ComplexMatrix& information, const ComplexMatrix& shifts,
                             Random& random) {
  const auto [values, vectors] = hermitian_eigen(information);
  const ComplexMatrix root = vectors * (1 + values.array().max(0.0)).rsqrt().matrix().asDiagonal();
  ComplexMatrix whitened = random.normal_matrix<Complex>(shifts.rows(), shifts.cols());
  whitened.noalias() += root.adjoint() * shifts;
  return root * whitened;
}

// With n pairs, the 2n × D data [Y₀ᵀ; Y₁ᵀ] are [Φ; Φ Λ] W + noise. A snapshot is in two pairs, and
// its copies count as independent, so each copy of a gap is drawn by itself.
class PairChain {
 public:
  // Starts at a factorisation of the record, and at the DMD of its temporal part. `stacked` lists
  // the pairs' first members, then their second. The chain sees the data divided by `unit`.
  template <class S>
  PairChain(const Comm& comm, const Record<S>& record, const std::vector<Index>& stacked,
            double unit, const Factorisation<S>& factors, Index rank, Index first_row,
            std::uint64_t seed)
      : variance(std::pow(factors.noise / unit, 2) + least_variance),
        comm_(comm),
        pairs_(std::ssize(stacked), record.values.cols()),
        gaps_(pairs_.cols()),
        seed_(seed),
        entries_(static_cast<double>(comm.sum(pairs_.size()))),
        noise_scale_(vague * variance + least_variance * entries_),
        scales_(RealVector::Ones(pairs_.cols())),
        modes_(rank, pairs_.cols()) {
    const Matrix<S> temporal = factors.temporal.array().isNaN().select(0, factors.temporal);
    for (Index d = 0; d < pairs_.cols(); ++d) {
      row_numbers_.push_back(first_row + record.rows[d]);
      for (Index i = 0; i < pairs_.rows(); ++i) {
        S value = record.values(stacked[i], d);
        if (is_gap(value)) {
          gaps_[d].push_back(i);
          value = temporal.row(stacked[i]) * factors.spatial.col(record.rows[d]);
        }
        pairs_(i, d) = value / unit;
      }
    }
    // Random factors stand in for those that VMF dropped.
    ComplexMatrix start = Random(0).normal_matrix<Complex>(temporal.rows(), rank);
    start.leftCols(temporal.cols()) = temporal;
    for (auto factor : start.colwise()) factor.normalize();
    start = start(stacked, Eigen::indexing::all).eval();
    const Index n = pairs_.rows() / 2;
    const GeneralEigen eigen =
        general_eigen(least_squares<Complex>(start.topRows(n), start.bottomRows(n)));
    eigenvalues = eigen.values;
    states_ = start.topRows(n) * eigen.vectors;
    for (auto state : states_.colwise()) state = std::sqrt(n) * state.normalized();
  }

  void sweep(Index number) {
    auto [projected, energy] = draw_rows(number);
    ComplexMatrix overlap = modes_ * modes_.adjoint();
    sum_together(comm_, overlap, projected, energy);
    Random random(seed_, number, 0);
    const Index n = states_.rows();
    strengths = overlap.diagonal().real().cwiseProduct(states_.colwise().squaredNorm().transpose());

    const ComplexMatrix advanced = overlap.cwiseProduct(eigenvalues * eigenvalues.adjoint());
    const ComplexMatrix shifts =
        projected.topRows(n) + projected.bottomRows(n) * eigenvalues.conjugate().asDiagonal();
    states_ = draw_gaussians((overlap + advanced) / variance, shifts.adjoint() / variance, random)
                  .adjoint();

    const ComplexMatrix moments = states_.adjoint() * states_;
    const ComplexVector pull =
        states_.conjugate().cwiseProduct(projected.bottomRows(n)).colwise().sum();
    eigenvalues = draw_gaussians(moments.cwiseProduct(overlap.conjugate()) / variance,
                                 pull / variance, random);

    const ComplexMatrix both = basis();
    const ComplexMatrix excess = both * overlap - 2 * projected;
    const double squares = energy + both.conjugate().cwiseProduct(excess).sum().real();
    variance = (noise_scale_ + std::max(squares, 0.0)) / random.gamma(vague + entries_);
  }

  // Adds this draw, at the given `places` in the stack. The model gives half of every variance to
  // an imaginary part. Real data have none, so all of it belongs to their real part.
  template <class S>
  void predict(const std::vector<Index>& places, double unit, Predictive<S>& predictive) const {
    const ComplexMatrix temporal = unit * basis()(places, Eigen::indexing::all);
    const RealVector noise = RealVector::Constant(temporal.rows(), unit * unit * variance);
    ComplexVector fitted;
    for (Index d = 0; d < modes_.cols(); ++d) {
      fitted.noalias() = temporal * modes_.col(d);
      if constexpr (is_complex<S>) {
        predictive.add(d, fitted, noise);
      } else {
        predictive.add(d, fitted.real(), noise + fitted.imag().cwiseAbs2());
      }
    }
  }

  ComplexVector eigenvalues;
  RealVector strengths;
  double variance;

 private:
  [[nodiscard]] ComplexMatrix basis() const {
    ComplexMatrix both(2 * states_.rows(), states_.cols());
    both << states_, states_ * eigenvalues.asDiagonal();
    return both;
  }

  // Each row's modes, their prior variance, and its gaps. The prior is isotropic, so all rows'
  // precisions are diagonal in one frame. Returns Y Wᴴ and ‖Y‖² of this rank's filled pairs Y.
  std::pair<ComplexMatrix, double> draw_rows(Index number) {
    const ComplexMatrix both = basis();
    const auto [precisions, frame] = hermitian_eigen<Complex>(both.adjoint() * both / variance);
    const ComplexMatrix rotated = (both * frame).adjoint();
    const Index rank = rotated.rows();
    const double sd = std::sqrt(variance);
    ComplexMatrix projected = ComplexMatrix::Zero(both.rows(), rank);
    double energy = 0;
    const Index step = std::max<Index>(block_entries / pairs_.rows(), 16);
    for (Index first = 0; first < pairs_.cols(); first += step) {
      const auto block = pairs_.middleCols(first, std::min(step, pairs_.cols() - first));
      ComplexMatrix drawn = rotated * block;
      for (Index d = first; d < first + block.cols(); ++d) {
        auto mode = drawn.col(d - first);
        Random random(seed_, number, 1 + row_numbers_[d]);
        const ComplexMatrix noise = random.normal_matrix<Complex>(rank + std::ssize(gaps_[d]), 1);
        Index used = 0;
        for (Index k = 0; k < rank; ++k) {
          const double spread = 1 / (std::max(precisions[k], 0.0) + 1 / scales_[d]);
          mode[k] = spread / variance * mode[k] + std::sqrt(spread) * noise(used++);
        }
        scales_[d] = (vague + mode.squaredNorm()) / random.gamma(vague + rank);
        for (const Index i : gaps_[d]) pairs_(i, d) = rotated.col(i).dot(mode) + sd * noise(used++);
      }
      auto modes = modes_.middleCols(first, block.cols());
      modes.noalias() = frame * drawn;
      projected.noalias() += block * modes.adjoint();
      energy += block.squaredNorm();
    }
    return {std::move(projected), energy};
  }

  const Comm& comm_;
  ComplexMatrix pairs_;
  std::vector<Index> row_numbers_;
  std::vector<std::vector<Index>> gaps_;
  std::uint64_t seed_;
  double entries_;
  double noise_scale_;    // Of the prior on σ².
  RealVector scales_;     // The diagonal of C_w.
  ComplexMatrix states_;  // Φ, n × K.
  ComplexMatrix modes_;   // W, K × rows.
};

BaselineMode mode_from(const ComplexVector& eigenvalues, double step) {
  // Angles are measured from the mean, so that no interval is split at the Nyquist frequency.
  const Complex centre = eigenvalues.mean();
  const RealVector frequency =
      ((eigenvalues.array() / centre).arg() + std::arg(centre)) / (2 * std::numbers::pi * step);
  const RealVector growth = eigenvalues.array().abs().log() / step;
  return {summarise(frequency), summarise(growth),
          std::max(diagnose(frequency, 1).rhat, diagnose(growth, 1).rhat)};
}

void list_modes(const ComplexMatrix& draws, const RealVector& strengths, double step,
                BaselineSummary& summary) {
  const std::vector<Index> order =
      order_by(strengths.size(), [&](Index k) { return -strengths[k]; });
  for (const Index k : order) summary.modes.push_back(mode_from(draws.col(k), step));
  if (std::ranges::max(summary.modes, {}, &BaselineMode::rhat).rhat > 1.1) {
    summary.notes.emplace_back(
        "Some eigenvalues are still drifting, so their intervals are not to be trusted.");
  }
}

}  // namespace

template <class S>
Baseline<S> conventional_dmd(const Comm& comm, const Snapshots<S>& data, std::optional<Index> rank,
                             const GibbsOptions& options, const Progress& progress) {
  options.validate();
  if (rank && (*rank < 1 || *rank > highest_rank))
    throw InputError("the rank must be from 1 to {}, not {}", highest_rank, *rank);
  const Record<S> record(comm, data, 1);
  const Factorisation<S> factors = factorise(
      comm, data,
      {.max_rank = rank.value_or(highest_chosen_rank), .max_iterations = 50, .tolerance = 1e-4});
  const Index modes = rank.value_or(std::max<Index>(factors.temporal.cols(), 1));

  // A snapshot is predicted as the first of its pair, unless it ends a trajectory.
  const Index n = std::ssize(record.followers);
  std::vector<Index> stacked(2 * n);
  std::vector<Index> places(data.timeline.size());
  for (Index i = 0; i < n; ++i) {
    places[stacked[i] = record.followers[i] - 1] = i;
    places[stacked[n + i] = record.followers[i]] = n + i;
  }
  const auto squares = record.values.array().abs2();
  const double unit = std::sqrt(comm.sum(squares.isNaN().select(0, squares).sum()) /
                                static_cast<double>(comm.sum(Index{(squares >= 0).count()})));
  PairChain chain(comm, record, stacked, unit, factors, modes, data.range.first, options.seed);

  Predictive<S> predictive(record.values.rows(), record.values.cols());
  ComplexMatrix eigenvalues(options.draws, modes);
  RealVector noise(options.draws);
  RealVector strengths = RealVector::Zero(modes);
  const Index sweeps = options.warmup + options.draws;
  for (Index sweep = 0; sweep < sweeps; ++sweep) {
    chain.sweep(sweep);
    progress("sampling", static_cast<double>(sweep + 1) / static_cast<double>(sweeps));
    const Index draw = sweep - options.warmup;
    if (draw < 0) continue;
    eigenvalues.row(draw) = chain.eigenvalues;
    noise[draw] = unit * std::sqrt(chain.variance);
    strengths += chain.strengths;
    if (draw % predictive_stride(options) == 0) chain.predict(places, unit, predictive);
  }

  const std::vector<Index> all = consecutive(places.size());
  Baseline<S> result = predictive.finish(comm, data, record, all, noise);
  list_modes(eigenvalues, strengths, data.timeline.step(), result.summary);
  return result;
}

#define BAYESDYN_INSTANTIATE(S)                                                                 \
  template Baseline<S> conventional_dmd(const Comm&, const Snapshots<S>&, std::optional<Index>, \
                                        const GibbsOptions&, const Progress&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
