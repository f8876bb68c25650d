#include "sampling/proposal.hpp"

#include "bayesdyn/linalg/dense.hpp"
#include "linalg/products.hpp"
#include "sampling/gaussian_mixture.hpp"

namespace bayesdyn {
namespace {

// A rare, very heavy-tailed jump keeps chains from sticking in the density's tails.
constexpr double heavy_share = 0.05;
constexpr double heavy_degrees = 3;

// A t density's radius varies more than a Gaussian's by √(1 + dimension / degrees).
double usual_degrees(Index dimension) { return 10 + 6 * static_cast<double>(dimension); }

double compute_student_log_normalizer(double degrees, Index dimension) {
  const double half = 0.5 * static_cast<double>(dimension);
  return std::lgamma(degrees / 2 + half) - std::lgamma(degrees / 2) - half * std::log(degrees);
}

double compute_student_log_kernel(double squared_distance, double degrees, Index dimension) {
  return -(degrees + static_cast<double>(dimension)) / 2 * std::log1p(squared_distance / degrees);
}

double log_sum(const RealVector& logs) {
  const double top = logs.maxCoeff();
  return top + std::log((logs.array() - top).exp().sum());
}

RealVector shaped_noise(const Peak& peak, Random& random) {
  const RealVector noise = random.normal_matrix(peak.centre.size(), 1);
  return peak.spread * noise;
}

// In the peak's whitened coordinates, adopts only what sampling noise cannot explain: a shrunken
// mean (James–Stein), and variances outside the Marchenko–Pastur range.
void refit_peak(Peak& peak, RealMatrix whitened, double effective) {
  const auto dimension = static_cast<double>(whitened.rows());
  const RealVector mean = whitened.rowwise().mean();
  whitened.colwise() -= mean;
  auto [variances, axes] = hermitian_eigen<double>(whitened * whitened.transpose() /
                                                   static_cast<double>(whitened.cols()));
  const double chance = std::sqrt(dimension / effective);
  const double trust = std::max(0.0, 1 - variances.sum() / (effective * mean.squaredNorm()));
  for (double& variance : variances) {
    const double sd = std::sqrt(std::max(variance, 0.0));
    if (sd > 1 + chance) continue;
    variance = chance < 0.5 ? std::pow(std::clamp(sd + chance, 0.2, 1.0), 2) : 1;
  }
  const RealMatrix root = peak.spread * axes * variances.cwiseSqrt().asDiagonal();
  peak.centre += trust * (peak.spread * mean);
  peak.spread = thin_qr<double>(root.transpose()).r.transpose();
}

}  // namespace

Proposal::Proposal(std::vector<Peak> peaks)
    : peaks_(std::move(peaks)),
      own_peak_count_(peaks_.size()),
      log_normalizers_{
          std::log1p(-heavy_share) +
              compute_student_log_normalizer(usual_degrees(dimension()), dimension()),
          std::log(heavy_share) + compute_student_log_normalizer(heavy_degrees, dimension())} {
  prepare();
}

void Proposal::prepare() {
  const Index count = std::ssize(peaks_);
  RealVector log_masses(count);
  for (Index p = 0; p < count; ++p) log_masses[p] = peaks_[p].log_mass;
  // Every peak is proposed now and then, in case its mass was underestimated.
  weights_ = 0.95 * (log_masses.array() - log_sum(log_masses)).exp() + 0.05 / count;
  log_heights_ = weights_.array().log();
  whiteners_.clear();
  for (Index p = 0; p < count; ++p) {
    whiteners_.push_back(lower_inverse(peaks_[p].spread));
    log_heights_[p] -= peaks_[p].spread.diagonal().array().log().sum();
  }
}

const RealVector& Proposal::best_centre() const {
  Index best = 0;
  weights_.maxCoeff(&best);
  return peaks_[best].centre;
}

Index Proposal::pick(Random& random) const {
  double left = random.uniform();
  Index peak = 0;
  while (peak + 1 < weights_.size() && left > weights_[peak]) left -= weights_[peak++];
  return peak;
}

double Proposal::squared_distance(Index peak, const RealVector& point) const {
  const RealVector offset = point - peaks_[peak].centre;
  return whiteners_[peak].lazyProduct(offset).squaredNorm();
}

RealVector Proposal::log_components(const RealVector& point, double temperature) const {
  RealVector logs(2 * weights_.size());
  for (Index p = 0; p < weights_.size(); ++p) {
    const double distance = squared_distance(p, point) / temperature;
    logs[2 * p] = log_heights_[p] + log_normalizers_[0] +
                  compute_student_log_kernel(distance, usual_degrees(dimension()), dimension());
    logs[2 * p + 1] = log_heights_[p] + log_normalizers_[1] +
                      compute_student_log_kernel(distance, heavy_degrees, dimension());
  }
  return logs;
}

Proposed Proposal::jump(const RealVector& from, double temperature, Random& random) const {
  const Peak& peak = peaks_[pick(random)];
  const double degrees =
      random.uniform() < heavy_share ? heavy_degrees : usual_degrees(dimension());
  const double scale = std::sqrt(temperature * degrees / (2 * random.gamma(degrees / 2)));
  RealVector to = peak.centre + scale * shaped_noise(peak, random);
  const double log_ratio =
      log_sum(log_components(from, temperature)) - log_sum(log_components(to, temperature));
  return {std::move(to), log_ratio};
}

Proposed Proposal::walk(const RealVector& from, double temperature, double step,
                        Random& random) const {
  const Peak& peak = peaks_[pick(random)];
  return {from + step * std::sqrt(temperature) * shaped_noise(peak, random), 0};
}

Proposed Proposal::slide(const RealVector& from, double temperature, double step,
                         Random& random) const {
  const Index chosen = pick(random);
  const Peak& peak = peaks_[chosen];
  const double before = squared_distance(chosen, from) / temperature;
  // The t density is a scale mixture of Gaussians: draw the scale given the point, then step.
  const double shape = (heavy_degrees + static_cast<double>(dimension())) / 2;
  const double variance = temperature * (heavy_degrees + before) / (2 * random.gamma(shape));
  RealVector to = peak.centre + std::sqrt(1 - step * step) * (from - peak.centre) +
                  step * std::sqrt(variance) * shaped_noise(peak, random);
  const double after = squared_distance(chosen, to) / temperature;
  return {std::move(to), shape * std::log((heavy_degrees + after) / (heavy_degrees + before))};
}

std::vector<std::vector<Index>> Proposal::assign_draws(const RealMatrix& draws) const {
  std::vector<std::vector<Index>> members(peaks_.size());
  for (Index i = 0; i < draws.cols(); ++i) {
    Index component = 0;
    log_components(draws.col(i), 1).maxCoeff(&component);
    members[component / 2].push_back(i);
  }
  return members;
}

void Proposal::add_local_components(const RealMatrix& draws) {
  constexpr Index max_count = 8;
  constexpr double own_peak_share = 0.2;
  constexpr double widening = 1.1;
  const std::vector<std::vector<Index>> members = assign_draws(draws);
  for (std::size_t p = 0; p < members.size(); ++p) {
    const Index count = std::min(std::ssize(members[p]) / (8 * dimension()), max_count);
    if (count < 2) continue;
    const Peak peak = peaks_[p];
    const RealMatrix offsets = draws(Eigen::indexing::all, members[p]).colwise() - peak.centre;
    peaks_[p].log_mass += std::log(own_peak_share);
    for (const Peak& local : fit_gaussian_mixture(multiply(whiteners_[p], offsets), count)) {
      peaks_.push_back({peak.centre + multiply(peak.spread, local.centre),
                        widening * multiply(peak.spread, local.spread),
                        peak.log_mass + local.log_mass + std::log1p(-own_peak_share)});
    }
  }
  prepare();
}

void Proposal::refit(const RealMatrix& draws, double effective) {
  peaks_.resize(own_peak_count_);
  prepare();
  const std::vector<std::vector<Index>> members = assign_draws(draws);
  for (std::size_t p = 0; p < peaks_.size(); ++p) {
    Peak& peak = peaks_[p];
    const double share = static_cast<double>(members[p].size()) / draws.cols();
    peak.log_mass = std::log(effective * share + 10 * weights_[static_cast<Index>(p)]);
    if (effective * share < 5) continue;
    const RealMatrix offsets = draws(Eigen::indexing::all, members[p]).colwise() - peak.centre;
    refit_peak(peak, whiteners_[p] * offsets, effective * share);
  }
  prepare();
}

}  // namespace bayesdyn
