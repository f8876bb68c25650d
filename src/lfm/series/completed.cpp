#include "lfm/series/completed.hpp"

#include <algorithm>
#include <numbers>

#include "bayesdyn/linalg/dense.hpp"
#include "bayesdyn/parallel/partition.hpp"

namespace bayesdyn::lfm::series {
namespace {

constexpr Index max_piece_size = 1200;
constexpr Index max_force_values = 6000;

// The trapezoid rule's error from the anchor to a piece's end, with one panel per step.
RealVector quadrature_error(const Model& model, const Parameters& parameters, Index window) {
  const Scales& scales = model.scales();
  const double step = std::min(scales.step, model.longest_step());
  double length = infinity;
  for (const gp::Process& force : parameters.prior.forces)
    length = std::min(length, force.length_scale);
  RealVector error(model.states());
  for (Index i = 0; i < error.size(); ++i) {
    const double noise_speed = std::numbers::sqrt2 * parameters.prior.noise[i] / scales.step;
    const double speed =
        std::sqrt(std::max(std::pow(scales.speed[i], 2) - noise_speed * noise_speed, 0.0));
    const double turning = std::pow(speed / scales.spread[i], 2) + 3 / (length * length);
    error[i] = std::min(double(window), 4.0) / 2 * std::pow(step, 3) * speed * turning / 12;
  }
  return error;
}

// The series has no discrepancy, so that counts as noise. A state never seen gets its share.
RealVector noise_of(const Model& model, const Parameters& parameters) {
  const Scales& scales = model.scales();
  const gp::Hyperparameters& prior = parameters.prior;
  double relative = 0;
  for (const Index i : scales.seen) relative += prior.noise[i] / scales.spread[i];
  RealVector noise = relative / double(scales.seen.size()) * scales.spread;
  for (const Index i : scales.seen) noise[i] = prior.noise[i];
  const RealVector strays = std::hypot(prior.disturbance, prior.shared_disturbance) *
                            (model.is_affine() ? scales.spread : scales.size);
  return (noise.cwiseAbs2() + strays.cwiseAbs2()).cwiseSqrt();
}

}  // namespace

Completed::Completed(const Model& model, const Parameters& parameters, const SeriesOptions& options,
                     const Window& window)
    : window_(window), forces_(model.forces()), settings_(std::make_unique<Settings>()) {
  const RealVector noise = noise_of(model, parameters);
  const RealVector error = quadrature_error(model, parameters, options.window);
  const double wanted = std::ceil(std::sqrt(3 * error.cwiseQuotient(noise).maxCoeff()));
  panels_ = options.panels.value_or(static_cast<Index>(std::clamp(wanted, 2.0, 4.0)));
  const Index d = model.states();
  settings_->generators = model.generators(parameters.coefficients);
  const Index dimension = settings_->generators.front().rows();
  unit_ = RealVector::Ones(dimension);
  unit_.head(d) = (noise.cwiseAbs2() + error.cwiseAbs2() / std::pow(panels_, 4)).cwiseSqrt();
  for (RealMatrix& generator : settings_->generators) {
    generator = generator.cwiseProduct(unit_.cwiseInverse() * unit_.transpose()).eval();
  }
  settings_->centre = RealVector::Ones(dimension);
  settings_->spread = RealVector::Zero(dimension);
  settings_->centre.head(d) = model.scales().centre.cwiseQuotient(unit_.head(d));
  settings_->spread.head(d) = model.scales().spread.cwiseQuotient(unit_.head(d));
  settings_->order = options.order;
  settings_->precision = options.precision;

  const gp::Grid& grid = window.system.grid;
  const Index count = grid.steps() * panels_ + 1;
  const Index piece_size = (std::min(options.window, grid.steps()) * panels_ + 1) * dimension;
  if (piece_size > max_piece_size || count * forces_ > max_force_values) {
    throw InputError(
        "the Neumann series would need {} state values in a window (the limit is {}) and {} force "
        "values in a segment (the limit is {}); use the default method",
        piece_size, max_piece_size, count * forces_, max_force_values);
  }
  RealVector times(count);
  for (Index n = 0; n < count; ++n) {
    const double share = double(n % panels_) / double(panels_);
    times[n] =
        (1 - share) * grid.times[n / panels_] + share * grid.times[(n + panels_ - 1) / panels_];
  }
  factor_.resize(forces_ * count, 0);
  for (Index r = 0; r < forces_; ++r) {
    const RealMatrix own = parameters.prior.forces[r].factor(times);
    factor_.conservativeResizeLike(RealMatrix::Zero(factor_.rows(), factor_.cols() + own.cols()));
    factor_.rightCols(own.cols()).middleRows(r * count, count) = own;
  }
  const Index pieces = (grid.steps() + options.window - 1) / options.window;
  for (Index p = 0; p < pieces; ++p) {
    const RowRange steps = even_share(grid.steps(), p, pieces);
    add_piece(times, steps.first, steps.end());
  }
}

// An observation that two pieces share counts half in each. The last iterate's noise is part of the
// observation's, so it is taken off.
void Completed::add_piece(const RealVector& fine_times, Index first, Index last) {
  const Index d = window_.system.block_size;
  std::vector<Group> groups;
  for (Index k = 0; k < std::ssize(window_.tracks); ++k) {
    const Track& track = window_.tracks[k];
    if (track.first_node >= last || track.last_node <= first) continue;
    std::vector<Index> entries;
    std::vector<double> values;
    std::vector<double> variances;
    for (Index n = std::max(first, track.first_node); n <= std::min(last, track.last_node); ++n) {
      const bool shared = (n == first || n == last) && track.first_node < n && n < track.last_node;
      for (Index i = 0; i < d; ++i) {
        const double value = window_.system.observations(track.block * d + i, n);
        if (is_gap(value)) continue;
        entries.push_back((n - first) * panels_ * unit_.size() + i);
        values.push_back(value / unit_[i]);
        variances.push_back((shared ? 2 : 1) - 1 / settings_->precision);
      }
    }
    if (entries.empty()) continue;
    const RealVector variance = Eigen::Map<RealVector>(variances.data(), std::ssize(entries));
    auto group = std::ranges::find_if(groups, [&](const Group& other) {
      return other.entries == entries && other.variance == variance;
    });
    if (group == groups.end()) group = groups.insert(group, {entries, variance, {}, {}});
    group->tracks.push_back(k);
    group->values.conservativeResize(variance.size(), std::ssize(group->tracks));
    std::ranges::copy(values, &group->values(0, group->values.cols() - 1));
  }
  if (groups.empty()) return;
  const Index count = (last - first) * panels_ + 1;
  std::vector<Index> rows;
  rows.reserve(forces_ * count);
  for (Index a = 0; a < forces_ * count; ++a) {
    rows.push_back(a / count * fine_times.size() + first * panels_ + a % count);
  }
  pieces_.push_back(
      {Piece(*settings_, fine_times.segment(first * panels_, count), std::move(groups)), first,
       rows});
}

template <class Work>
std::vector<Quadratic> Completed::dealt(const Comm& comm, const Work& work) const {
  Index most = 0;
  for (const Placed& placed : pieces_) most = std::max(most, std::ssize(placed.rows));
  const RowRange mine = even_share(comm, std::ssize(pieces_));
  RealMatrix packed = RealMatrix::Zero(1 + most + most * most, mine.count);
  for (Index i = 0; i < mine.count; ++i) {
    const Quadratic part = work(pieces_[mine.first + i]);
    packed(0, i) = part.value;
    std::ranges::copy(part.gradient, &packed(1, i));
    std::copy_n(part.curvature.data(), part.curvature.size(), &packed(1 + most, i));
  }
  packed = comm.gather_columns(packed);
  std::vector<Quadratic> parts;
  for (Index i = 0; i < packed.cols(); ++i) {
    const Index count = std::ssize(pieces_[i].rows);
    parts.push_back({packed(0, i), packed.col(i).segment(1, count),
                     Eigen::Map<RealMatrix>(&packed(1 + most, i), count, count)});
  }
  return parts;
}

Quadratic Completed::combine(const std::vector<Quadratic>& parts, const RealVector& u) const {
  double value = -u.squaredNorm() / 2;
  RealVector gradient = RealVector::Zero(factor_.rows());
  RealMatrix curved = RealMatrix::Zero(factor_.rows(), size());
  for (std::size_t p = 0; p < parts.size(); ++p) {
    const std::vector<Index>& rows = pieces_[p].rows;
    const RealMatrix own = parts[p].curvature * RealMatrix(factor_(rows, Eigen::indexing::all));
    value += parts[p].value;
    for (Index a = 0; a < std::ssize(rows); ++a) {
      gradient[rows[a]] += parts[p].gradient[a];
      curved.row(rows[a]) += own.row(a);
    }
  }
  Quadratic result{value, factor_.transpose() * gradient, factor_.transpose() * curved};
  result.gradient -= u;
  result.curvature.diagonal().array() += 1;
  return result;
}

RealMatrix Completed::covariance_in(const Placed& placed, const RealMatrix& covariance) const {
  if (covariance.size() == 0) return {};
  const RealMatrix own = factor_(placed.rows, Eigen::indexing::all);
  const RealMatrix half = own * covariance;
  return half * own.transpose();
}

Quadratic Completed::expect(const Comm& comm, const RealVector& u,
                            const RealMatrix& covariance) const {
  const RealVector values = factor_ * u;
  const auto work = [&](const Placed& placed) {
    return placed.piece.expect(values(placed.rows), covariance_in(placed, covariance));
  };
  return combine(dealt(comm, work), u);
}

RealMatrix Completed::information(const Comm& comm, const RealVector& u) const {
  const RealVector values = factor_ * u;
  const auto work = [&](const Placed& placed) {
    return Quadratic{0, {}, placed.piece.information(values(placed.rows))};
  };
  return combine(dealt(comm, work), u).curvature;
}

RealMatrix Completed::with_forces(const RealVector& fine_values) const {
  const Index nodes = window_.system.grid.nodes();
  RealMatrix values = RealMatrix::Constant(forces_ + window_.system.states(), nodes, gap);
  for (Index r = 0; r < forces_; ++r) {
    for (Index n = 0; n < nodes; ++n) {
      values(r, n) = fine_values[r * (fine_values.size() / forces_) + n * panels_];
    }
  }
  return values;
}

void Completed::enter_states(const Placed& placed, const RealMatrix& states,
                             RealMatrix& values) const {
  const Index d = window_.system.block_size;
  Index column = 0;
  for (const Group& group : placed.piece.groups()) {
    for (const Index k : group.tracks) {
      const Track& track = window_.tracks[k];
      for (Index fine = 0; fine < placed.piece.nodes(); fine += panels_) {
        const Index node = placed.first_node + fine / panels_;
        if (node < track.first_node || node > track.last_node) continue;
        for (Index i = 0; i < d; ++i) {
          values(forces_ + track.block * d + i, node) =
              unit_[i] * states(fine * unit_.size() + i, column);
        }
      }
      ++column;
    }
  }
}

Quadratic Completed::draw(const RealVector& u, double carried, std::vector<Iterates>& iterates,
                          Random& random, RealMatrix& values) const {
  const RealVector fine_values = factor_ * u;
  values = with_forces(fine_values);
  iterates.resize(pieces_.size());
  std::vector<Quadratic> parts;
  RealMatrix states;
  for (std::size_t p = 0; p < pieces_.size(); ++p) {
    const Placed& placed = pieces_[p];
    parts.push_back(
        placed.piece.draw(fine_values(placed.rows), carried, iterates[p], random, states));
    enter_states(placed, states, values);
  }
  return combine(parts, u);
}

Bands Completed::bands(const RealVector& u, const RealMatrix& covariance) const {
  const RealVector fine_values = factor_ * u;
  const RealMatrix half = factor_ * covariance;
  RealMatrix mean = with_forces(fine_values);
  RealMatrix sd = with_forces(half.cwiseProduct(factor_).rowwise().sum().cwiseSqrt());
  for (const Placed& placed : pieces_) {
    States states;
    placed.piece.information(fine_values(placed.rows), covariance_in(placed, covariance), &states);
    enter_states(placed, states.mean, mean);
    enter_states(placed, states.variance.cwiseMax(0).cwiseSqrt(), sd);
  }
  return Bands::gaussian(mean, sd.cwiseAbs2());
}

RealVector Completed::nearest(const RealMatrix& forces) const {
  std::vector<Index> rows;
  for (Index n = 0; n < forces.cols(); ++n) {
    for (Index r = 0; r < forces_; ++r)
      rows.push_back(r * (factor_.rows() / forces_) + n * panels_);
  }
  const RealMatrix own = factor_(rows, Eigen::indexing::all);
  RealMatrix covariance = own * own.transpose();
  covariance.diagonal() *= 1 + 1e-6;
  const RealVector weights = cholesky_solve<double>(*cholesky(covariance), forces.reshaped());
  return own.transpose() * weights;
}

}  // namespace bayesdyn::lfm::series
