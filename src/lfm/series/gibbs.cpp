#include "lfm/series/gibbs.hpp"

#include "bayesdyn/linalg/dense.hpp"
#include "bayesdyn/parallel/gather_values.hpp"
#include "bayesdyn/parallel/partition.hpp"

namespace bayesdyn::lfm::series {
namespace {

constexpr double overrelaxation = -0.9;  // The correlation of a draw with the one before it.
constexpr Index warm_up = 200;
constexpr Index max_kept = 2000;

}  // namespace

Gibbs::Gibbs(const Comm& comm, const Completed& model, const Options& options, Index stream,
             const RealVector& mean, const RealMatrix& covariance)
    : comm_(comm), model_(model), chain_count_(options.series.chains), sweeps_(1 - warm_up) {
  const RealMatrix root = 2 * hermitian_power(covariance, 0.5, 0);
  const RowRange mine = even_share(comm, chain_count_);
  for (Index c = mine.first; c < mine.end(); ++c) {
    Chain chain{Random(options.seed, 1 + stream, c), mean, {}, {}, {}};
    chain.u += root * chain.random.normal_matrix(mean.size(), 1);
    sweep(chain);
    rows_ = chain.values.rows();
    nodes_ = chain.values.cols();
    chains_.push_back(std::move(chain));
  }
  rows_ = comm.max(rows_);
  nodes_ = comm.max(nodes_);
}

Gibbs::Gibbs(const Comm& comm, const Completed& model, std::string_view saved)
    : comm_(comm), model_(model) {
  Archive{saved}(chains_, rows_, nodes_, sweeps_, thinning_);
  chain_count_ = std::ssize(chains_);
  const RowRange mine = even_share(comm, chain_count_);
  chains_.resize(mine.end());
  chains_.erase(chains_.begin(), chains_.begin() + mine.first);
}

std::string Gibbs::saved() {
  std::vector<Chain> all = gather_values(comm_, chains_);
  return archived(all, rows_, nodes_, sweeps_, thinning_);
}

// With precision G = L Lᵀ, the conditional mean lies G⁻¹ gradient away, and G⁻¹ L ε is N(0, G⁻¹).
void Gibbs::sweep(Chain& chain) const {
  const Quadratic given =
      model_.draw(chain.u, overrelaxation, chain.iterates, chain.random, chain.values);
  const auto lower = cholesky(given.curvature);
  if (!lower) throw std::runtime_error("a Gibbs chain has left the range of floating point");
  const RealVector noise = *lower * chain.random.normal_matrix(chain.u.size(), 1);
  chain.u +=
      cholesky_solve<double>(*lower, (1 - overrelaxation) * given.gradient +
                                         std::sqrt(1 - overrelaxation * overrelaxation) * noise);
}

void Gibbs::step() {
  const bool full = sweeps_ == max_kept * thinning_;
  if (full) thinning_ *= 2;
  for (Chain& chain : chains_) {
    for (Index i = 1; full && i < max_kept / 2; ++i) chain.kept[i] = std::move(chain.kept[2 * i]);
    if (full) chain.kept.resize(max_kept / 2);
    sweep(chain);
    if (sweeps_ >= 0 && sweeps_ % thinning_ == 0) chain.kept.push_back(chain.values);
  }
  ++sweeps_;
}

RealMatrix Gibbs::draws() const {
  RealMatrix mine(rows_ * nodes_, std::ssize(chains_) * ((sweeps_ + thinning_ - 1) / thinning_));
  Index column = 0;
  for (const Chain& chain : chains_) {
    for (const RealMatrix& values : chain.kept) mine.col(column++) = values.reshaped();
  }
  return comm_.gather_columns(mine);
}

Convergence Gibbs::convergence(Index forces, Index first, Index end) const {
  const RealMatrix all = draws();
  Convergence worst;
  for (Index node = first; node < end; ++node) {
    for (Index r = 0; r < forces; ++r)
      worst.include(diagnose(all.row(node * rows_ + r), chain_count_));
  }
  return worst;
}

Bands Gibbs::bands() const {
  const RealMatrix all = draws();
  const RealMatrix empty = RealMatrix::Constant(rows_, nodes_, gap);
  Bands bands{empty, empty, empty};
  for (Index i = 0; i < all.rows(); ++i) {
    if (is_gap(all(i, 0))) continue;
    const Interval interval = summarise(all.row(i));
    bands.mean(i) = interval.mean;
    bands.lower(i) = interval.lower;
    bands.upper(i) = interval.upper;
  }
  return bands;
}

}  // namespace bayesdyn::lfm::series
