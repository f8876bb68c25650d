#pragma once

#include <memory>

#include "dmd/likelihood/profile_likelihood.hpp"

namespace bayesdyn {

/// A log likelihood, with U integrated out, over the rates' parameters, then log σ, then any
/// others.
template <class S>
class Likelihood {
 public:
  virtual ~Likelihood() = default;

  /// This rank's term of the sum over the data's holders. With derivatives, the curvature is a
  /// rough guide, and the same on every rank.
  [[nodiscard]] virtual Evaluation term(const RealVector& point, bool derivatives) const = 0;
  /// M, such that the series' weighted signals are Q M u in the modes' frame.
  [[nodiscard]] virtual Matrix<S> loadings(const RealVector& point,
                                           const BasisQr<S>& basis_qr) const = 0;
  /// The cost of one value, over all ranks.
  [[nodiscard]] virtual double flops() const = 0;
  /// The likelihood of a sample of the data, scaled up to the whole. It has nearly the same
  /// curvature, at a fraction of the cost. Null unless the data are large.
  [[nodiscard]] virtual std::unique_ptr<Likelihood> sampled() const { return nullptr; }
};

/// Complete data under the centred prior, around the given rates.
template <class S>
class CompleteLikelihood final : public Likelihood<S> {
 public:
  CompleteLikelihood(const ProfileLikelihood<S>& profile, Dynamics dynamics)
      : profile_(profile.near(dynamics)), dynamics_(std::move(dynamics)) {}

  [[nodiscard]] Evaluation term(const RealVector& point, bool derivatives) const override {
    if (!derivatives) return {profile_.evaluate_value(dynamics_.at(point), variance_at(point))};
    const auto projection = profile_.project(dynamics_.at(point));
    if (!projection) return {-infinity, RealVector::Zero(point.size())};
    return profile_.evaluate(dynamics_.modes, *projection, variance_at(point), derivatives);
  }

  [[nodiscard]] Matrix<S> loadings(const RealVector& point,
                                   const BasisQr<S>& /*basis_qr*/) const override {
    const Projection<S> projection = profile_.project(dynamics_.at(point)).value();
    return projection.axes *
           profile_.signal(projection, variance_at(point)).sqrt().matrix().asDiagonal();
  }

  [[nodiscard]] double flops() const override { return profile_.flops(dynamics_.modes); }

 private:
  static double variance_at(const RealVector& point) {
    return std::exp(2 * point[point.size() - 1]);
  }

  ProfileLikelihood<S> profile_;
  Dynamics dynamics_;
};

}  // namespace bayesdyn
