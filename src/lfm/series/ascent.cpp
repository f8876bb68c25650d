#include "lfm/series/ascent.hpp"

#include "bayesdyn/linalg/dense.hpp"

namespace bayesdyn::lfm::series {
namespace {

RealMatrix inverse_of(const RealMatrix& lower) {
  return cholesky_solve<double>(lower, RealMatrix::Identity(lower.rows(), lower.rows()));
}

}  // namespace

Ascent::Ascent(const Comm& comm, const Completed& model, bool variational, bool accelerate)
    : comm_(comm), model_(model), variational_(variational), accelerate_(accelerate) {
  const RealVector zero = RealVector::Zero(model.size());
  point_ = evaluate(zero, {});
  if (variational) point_ = evaluate(zero, point_);
  if (point_.objective == -infinity) {
    throw InputError("the Neumann series overflows on these data; shorten its windows");
  }
  objective_.push_back(point_.objective);
}

Ascent::Point Ascent::evaluate(const RealVector& u, const Point& before) const {
  const Quadratic expected = model_.expect(comm_, u, before.next_covariance);
  const auto lower = cholesky(expected.curvature);
  Point point{u, -infinity, expected.gradient, u, before.next_covariance, before.next_entropy};
  if (!lower || !std::isfinite(expected.value)) return point;
  point.objective = expected.value + before.next_entropy;
  point.next += cholesky_solve<double>(*lower, expected.gradient);
  if (!variational_) return point;
  point.next_covariance = inverse_of(*lower);
  point.next_entropy = (double(u.size()) - point.next_covariance.trace()) / 2 -
                       lower->diagonal().array().log().sum();
  return point;
}

bool Ascent::step() {
  Point best = evaluate(point_.next, point_);
  if (accelerate_) {
    const RealVector first = best.u - point_.u;
    const RealVector bend = best.next - best.u - first;
    for (double reach = std::min(first.norm() / bend.norm(), 1e4); reach > 1; reach /= 3) {
      const Point far = evaluate(point_.u + 2 * reach * first + reach * reach * bend, best);
      Point settled = evaluate(far.next, far);
      if (settled.objective <= best.objective) continue;
      best = std::move(settled);
      break;
    }
  }
  const double gain = best.objective - point_.objective;
  if (!(gain > 0)) return false;
  point_ = std::move(best);
  objective_.push_back(point_.objective);
  // EM crawls long before it arrives, so the distance left is judged by the true curvature.
  constexpr double tolerance = 0.01;
  return gain > tolerance || point_.gradient.dot(covariance() * point_.gradient) / 2 > tolerance;
}

bool Ascent::offer(const RealVector& u) {
  Point offered = evaluate(u, point_);
  if (!(offered.objective > point_.objective)) return false;
  point_ = std::move(offered);
  objective_.push_back(point_.objective);
  return true;
}

RealMatrix Ascent::covariance() const {
  const auto lower = cholesky(model_.information(comm_, point_.u));
  if (!lower) throw InputError("the Neumann series is too ill-conditioned on these data");
  return inverse_of(*lower);
}

}  // namespace bayesdyn::lfm::series
