#include "baselines/record.hpp"
#include "bayesdyn/core/random.hpp"
#include "bayesdyn/linalg/banded.hpp"
#include "bayesdyn/linalg/dense.hpp"

namespace bayesdyn {
namespace {

constexpr Index most_regressors = 1000;
constexpr Index largest_band = 100'000'000;
// The shape and rate of the gamma prior on κ.
constexpr double vague_gamma = 1e-2;
// Keeps collinear channels from making the regression singular.
constexpr double least_ridge = 1e-6;

// Snapshots are rows here, and each channel has zero mean and unit variance:
//     y_t = [y_{t−1}, ..., y_{t−p}, 1] B + e_t,   E eᴴe = Σ,
// with B ~ N(0, Σ / κ) row by row and Σ ~ inverse Wishart(D + 2, s I). The scale s has the prior
// 1 / s from 1 upwards: below that, the gaps of a short record would be drawn to fit almost
// exactly, in far too narrow bands. Gaps among a trajectory's first p snapshots are N(0, 1).
template <class S>
class LagChain {
 public:
  struct Gap {
    Index time;
    Index channel;
  };

  LagChain(Matrix<S> standardised, const std::vector<Index>& followers, Index order)
      : values_(std::move(standardised)),
        hidden_(values_.array().isNaN()),
        followers_(followers),
        follows_(values_.rows() + order, false),
        order_(order),
        forecasts_(Matrix<S>::Zero(values_.rows(), channels())) {
    for (const Index t : followers) follows_[t] = true;
    for (Index t = 0; t < values_.rows(); ++t) {
      for (Index d = 0; d < channels(); ++d) {
        if (!hidden_(t, d)) continue;
        values_(t, d) = 0;
        gaps_.push_back({t, d});
      }
    }
    for (Index first = 0, last = 0; last < std::ssize(gaps_); ++last) {
      while (gaps_[first].time < gaps_[last].time - order) ++first;
      bandwidth_ = std::max(bandwidth_, last - first + 1);
    }
    if (bandwidth_ * std::ssize(gaps_) > largest_band) {
      throw InputError(
          "{} gaps, with up to {} within reach of the lags, are too many for an autoregression: "
          "their product may be {}",
          gaps_.size(), bandwidth_, largest_band);
    }
  }

  [[nodiscard]] bool has_gaps() const { return !gaps_.empty(); }

  // Only a sweep that is `predictive` can be followed by `predict`.
  void sweep(Random& random, bool predictive) {
    if (moments_.size() == 0 || has_gaps()) set_moments();
    draw_parameters(random);
    if (predictive || has_gaps()) forecast();
    if (has_gaps()) draw_gaps(random);
  }

  [[nodiscard]] RealVector noise_variances() const { return colourer_.colwise().squaredNorm(); }

  // One channel's means and variances, in the given unit about `centre`. A gap's draw has its noise
  // already.
  void predict(Index channel, S centre, double unit, Vector<S>& mean, RealVector& variance) const {
    const double noise = unit * unit * colourer_.col(channel).squaredNorm();
    mean.resize(values_.rows());
    variance.resize(values_.rows());
    for (Index t = 0; t < mean.size(); ++t) {
      const bool hidden = hidden_(t, channel);
      mean[t] = centre + unit * (hidden || !follows_[t] ? values_ : forecasts_)(t, channel);
      variance[t] = hidden ? 0 : noise;
    }
  }

 private:
  [[nodiscard]] Index channels() const { return values_.cols(); }
  [[nodiscard]] Index regressors() const { return order_ * channels() + 1; }

  // [X Y] is only formed for a few followers at a time, as the columns of its transpose.
  void set_moments() {
    constexpr Index step = 256;
    Matrix<S> block(regressors() + channels(), step);
    moments_.setZero(block.rows(), block.rows());
    for (Index first = 0; first < std::ssize(followers_); first += step) {
      const Index count = std::min(step, std::ssize(followers_) - first);
      for (Index i = 0; i < count; ++i) {
        const Index t = followers_[first + i];
        auto column = block.col(i);
        for (Index lag = 1; lag <= order_; ++lag)
          column.segment((lag - 1) * channels(), channels()) = values_.row(t - lag);
        column[regressors() - 1] = 1;
        column.tail(channels()) = values_.row(t);
      }
      add_gram<S>(block.leftCols(count), moments_);
    }
    moments_ = moments_.conjugate();
  }

  // A stretch at a time, so that it stays in cache for all of the lags.
  void forecast() {
    constexpr Index step = 1024;
    for (Index first = order_; first < values_.rows(); first += step) {
      auto stretch = forecasts_.middleRows(first, std::min(step, values_.rows() - first));
      stretch.rowwise() = coefficients_.row(regressors() - 1);
      for (Index lag = 1; lag <= order_; ++lag) {
        stretch.noalias() += values_.middleRows(first - lag, stretch.rows()) *
                             coefficients_.middleRows((lag - 1) * channels(), channels());
      }
    }
  }

  // Σ with B integrated out, by Bartlett's decomposition; then B, κ and s.
  void draw_parameters(Random& random) {
    constexpr double factor = gaussian_factor<S>;
    const Index size = channels();
    Matrix<S> precision = moments_.topLeftCorner(regressors(), regressors());
    precision.diagonal().array() += ridge_;
    const Matrix<S> root = cholesky(precision).value();
    const Matrix<S> cross = moments_.bottomLeftCorner(size, regressors()).adjoint();
    const Matrix<S> best = cholesky_solve(root, cross);
    // The prior's scale is far above what cancels here.
    Matrix<S> scatter = moments_.bottomRightCorner(size, size) - cross.adjoint() * best;
    scatter.diagonal().array() += scale_;
    const Matrix<S> scatter_root = cholesky(scatter).value().adjoint();

    const auto prior_freedom = static_cast<double>(size + 2);
    Matrix<S> bartlett =
        random.normal_matrix<S>(size, size).template triangularView<Eigen::Lower>();
    for (Index i = 0; i < size; ++i) {
      bartlett(i, i) =
          std::sqrt(random.gamma(factor * (prior_freedom + std::ssize(followers_) - i)) / factor);
    }
    whitener_ = upper_inverse(scatter_root) * bartlett;
    colourer_ = lower_inverse(bartlett) * scatter_root;
    const Matrix<S> noise = random.normal_matrix<S>(best.rows(), size) * colourer_;
    coefficients_ = best + cholesky_solve<S>(root, root * noise);

    const double squares = Matrix<S>(coefficients_ * whitener_).squaredNorm();
    ridge_ = std::max(
        random.gamma(vague_gamma + factor * best.size()) / (vague_gamma + factor * squares),
        least_ridge);
    const double scale =
        random.gamma(factor * prior_freedom * size) / (factor * whitener_.squaredNorm());
    if (scale >= 1) scale_ = scale;
  }

  // All gaps at once, since one at a time they would barely move inside a long run. The whitened
  // residual at u is [y_u, ..., y_{u−p}] N less a constant, so the gaps' conjugates have a banded
  // precision, summed from blocks of N Nᴴ.
  void draw_gaps(Random& random) {
    const Index size = channels();
    Matrix<S> filter((order_ + 1) * size, size);
    filter.topRows(size) = whitener_;
    filter.bottomRows(order_ * size) = -(coefficients_.topRows(order_ * size) * whitener_);
    const Matrix<S> blocks = filter * filter.adjoint();
    const Matrix<S> residuals = values_ - forecasts_;
    slopes_.noalias() = Matrix<S>(filter * whitener_.adjoint()) * residuals.adjoint();

    const Index count = std::ssize(gaps_);
    Matrix<S> band = Matrix<S>::Zero(bandwidth_, count);
    Vector<S> pull = Vector<S>::Zero(count);
    for (Index j = 0; j < count; ++j) {
      const auto [t, d] = gaps_[j];
      if (!follows_[t]) {
        band(0, j) = 1;
        pull[j] = -Eigen::numext::conj(values_(t, d));
      }
      for (Index u = t; u <= t + order_; ++u) {
        if (!follows_[u]) continue;
        const Index column = (u - t) * size + d;
        pull[j] -= slopes_(column, u);
        for (Index i = j; i < count && gaps_[i].time <= u; ++i) {
          band(i - j, j) += blocks((u - gaps_[i].time) * size + gaps_[i].channel, column);
        }
      }
    }
    const Vector<S> steps =
        banded_gaussian<S>(std::move(band), std::move(pull), random.normal_matrix<S>(count, 1));
    for (Index j = 0; j < count; ++j)
      values_(gaps_[j].time, gaps_[j].channel) += Eigen::numext::conj(steps[j]);
  }

  Matrix<S> values_;
  Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic> hidden_;
  const std::vector<Index>& followers_;
  std::vector<bool> follows_;
  Index order_;
  std::vector<Gap> gaps_;  // By time.
  Index bandwidth_ = 0;

  Matrix<S> moments_;  // The lower triangle of [X Y]ᴴ [X Y].
  Matrix<S> slopes_;   // N times the whitened residuals' adjoints.

  double ridge_ = 1;  // κ.
  double scale_ = 1;  // s.
  Matrix<S> coefficients_;
  Matrix<S> whitener_;   // H, with H Hᴴ = Σ⁻¹.
  Matrix<S> colourer_;   // H⁻¹.
  Matrix<S> forecasts_;  // By snapshot; only those of followers count.
};

}  // namespace

template <class S>
Baseline<S> vector_autoregression(const Comm& comm, const Snapshots<S>& data, Index order,
                                  const GibbsOptions& options, const Progress& progress) {
  options.validate();
  if (order < 1 || order > most_regressors)
    throw InputError("the order must be from 1 to {}, not {}", most_regressors, order);
  if (data.range.total > most_regressors / order) {
    throw InputError(
        "an autoregression takes rows × order up to {}, but these are {} × {}; use fit for fields",
        most_regressors, data.range.total, order);
  }
  const Record<S> record(comm, data, order);
  const RowRange mine = range_of(comm, record.values.cols());

  const Matrix<S> all = comm.gather_columns(record.values);
  Matrix<S> standardised = all;
  Vector<S> centres(mine.total);
  RealVector units(mine.total);
  for (Index d = 0; d < mine.total; ++d) {
    const auto missing = all.col(d).array().isNaN();
    const auto seen = static_cast<double>(all.rows() - missing.count());
    centres[d] = missing.select(0, all.col(d)).sum() / seen;
    standardised.col(d).array() -= centres[d];
    units[d] = Vector<S>(missing.select(0, standardised.col(d))).stableNorm() / std::sqrt(seen);
    if (units[d] > 0) standardised.col(d) /= units[d];
  }
  LagChain<S> chain(std::move(standardised), record.followers, order);

  Predictive<S> predictive(all.rows(), mine.count);
  // The gaps change from sweep to sweep, and need every draw.
  const Index stride = chain.has_gaps() ? 1 : predictive_stride(options);
  Vector<S> mean;
  RealVector variance;
  RealVector noise(options.draws);
  Random random(options.seed);
  const Index sweeps = options.warmup + options.draws;
  for (Index sweep = 0; sweep < sweeps; ++sweep) {
    const Index draw = sweep - options.warmup;
    const bool predicts = draw >= 0 && draw % stride == 0;
    chain.sweep(random, predicts);
    progress("sampling", static_cast<double>(sweep + 1) / static_cast<double>(sweeps));
    if (draw < 0) continue;
    noise[draw] = std::sqrt(chain.noise_variances().cwiseProduct(units.cwiseAbs2()).mean());
    for (Index d = mine.first; predicts && d < mine.end(); ++d) {
      chain.predict(d, centres[d], units[d], mean, variance);
      predictive.add(d - mine.first, mean, variance);
    }
  }
  return predictive.finish(comm, data, record, record.followers, noise);
}

#define BAYESDYN_INSTANTIATE(S)                                                       \
  template Baseline<S> vector_autoregression(const Comm&, const Snapshots<S>&, Index, \
                                             const GibbsOptions&, const Progress&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
