#include "bayesdyn/simulate/waves.hpp"

#include <algorithm>
#include <numbers>

#include "bayesdyn/core/random.hpp"

namespace bayesdyn {
namespace {

constexpr double two_pi = 2 * std::numbers::pi;

// Far from the small stream numbers that a fit with the same seed uses.
enum Stream : std::uint64_t {
  time_stream = 0x57A7E5,
  shape_stream,
  noise_stream,
  gap_stream,
  force_stream
};

void require(bool holds, std::string_view rule) {
  if (!holds) throw InputError("{}", rule);
}

template <class Default>
void complete(std::vector<double>& values, Index modes, std::string_view name, Default&& of_mode) {
  if (values.empty()) {
    for (Index k = 0; k < modes; ++k) values.push_back(of_mode(static_cast<double>(k)));
  }
  if (values.size() == 1) values.resize(modes, values.front());
  if (std::ssize(values) != modes) {
    throw InputError("{} values of {} were given for {} modes", values.size(), name, modes);
  }
  for (const double value : values) {
    if (!std::isfinite(value)) throw InputError("the {} {} is not finite", name, value);
  }
}

Timeline timeline_of(const WavesOptions& options) {
  Timeline timeline = Timeline::regular(options.times, options.step);
  Random random(options.seed, time_stream);
  for (Index t = 1; t < options.times; ++t) {
    timeline.times[t] += options.jitter * options.step * random.uniform(-0.5, 0.5);
  }
  return timeline;
}

double span_of(const WavesOptions& options) {
  return options.step * std::max<Index>(options.times - 1, 1);
}

ComplexVector course_of(const WavesOptions& options, Index mode, const RealVector& times) {
  const double growth = options.growth[mode];
  const double half_turn = span_of(options) / std::numbers::pi;
  ComplexVector course(times.size());
  Random random(options.seed, force_stream, mode);
  Complex envelope = 0;
  for (Index t = 0; t < times.size(); ++t) {
    const double clock = times[t] - options.drift / 2 * half_turn * std::sin(times[t] / half_turn);
    if (options.driven) {
      const double kept = t > 0 ? std::exp(growth * (times[t] - times[t - 1])) : 0;
      envelope =
          kept * envelope + std::sqrt(1 - kept * kept) * random.normal_matrix<Complex>(1, 1)(0);
    } else {
      envelope = std::exp(growth * times[t]);
    }
    course[t] = envelope * std::polar(1.0, two_pi * options.frequency[mode] * clock);
  }
  return course;
}

// Rows are built one at a time in vectors of their own, so that rounding cannot depend on a row's
// place in a block.
template <class S>
class WaveRows final : public RowSource<S> {
 public:
  WaveRows(WavesOptions options, const RealVector& times, RowRange range)
      : options_(std::move(options)),
        range_(range),
        dynamics_(times.size(), std::ssize(options_.frequency)),
        memory_(RealVector::Zero(times.size())) {
    for (Index k = 0; k < dynamics_.cols(); ++k) {
      dynamics_.col(k) = options_.amplitude[k] * (is_complex<S> ? 1 : std::numbers::sqrt2) *
                         course_of(options_, k, times);
    }
    require(dynamics_.allFinite(), "a mode grows beyond the range of floating-point numbers");
    cosines_ = dynamics_.real();
    sines_ = dynamics_.imag();
    for (Index t = 1; t < times.size(); ++t) {
      memory_[t] = std::pow(options_.time_correlation, (times[t] - times[t - 1]) / options_.step);
    }
    renewal_ = (1 - memory_.array().square()).sqrt();

    const auto reach = static_cast<Index>(std::ceil(3 * options_.smoothing));
    kernel_ = RealVector::Ones(2 * reach + 1);
    for (Index i = 1; i <= reach; ++i) {
      kernel_[reach - i] = kernel_[reach + i] =
          std::exp(-0.5 * std::pow(i / options_.smoothing, 2));
    }
    kernel_ *= options_.noise / kernel_.norm();
  }

  [[nodiscard]] Index rows() const override { return range_.count; }
  [[nodiscard]] Index times() const override { return options_.times; }

  MatrixView<S> read(Index first, Index count, Matrix<S>& buffer) const override {
    first += range_.first;
    const Matrix<S> sources = noise_sources(first, count + kernel_.size() - 1);
    buffer.resize(times(), count);
    Vector<S> row(times());
    for (Index d = 0; d < count; ++d) {
      row.setConstant(options_.offset);
      add_modes(first + d, row);
      if (options_.noise > 0) {
        for (Index i = 0; i < kernel_.size(); ++i) row += kernel_[i] * sources.col(d + i);
      }
      if (options_.gaps > 0) hide(first + d, row);
      buffer.col(d) = row;
    }
    return buffer;
  }

 private:
  // A wave that crosses the grid k + 1 times, or an independent draw.
  Complex shape(Index row, Index k, Random& random) const {
    if (options_.random_shapes) {
      return Complex{random.normal(), random.normal()} / std::numbers::sqrt2;
    }
    const Index height = options_.rows / options_.width;
    const Index line = row / options_.width;
    const double down = (line + 0.5) / height;
    const double across = (row % options_.width + 0.5) / options_.width;
    const double along = options_.width > 1 ? across : down;
    const bool planar = options_.width > 1 && height > 1;
    const double envelope = planar ? std::numbers::sqrt2 * std::sin(std::numbers::pi * down) : 1;
    const double tilt = planar ? (k % 3 - 1) * down : 0;
    return std::polar(envelope, 0.7 * k - two_pi * ((k + 1) * along + tilt) + 0.4);
  }

  void add_modes(Index row, Vector<S>& values) const {
    Random random(options_.seed, shape_stream, row);
    for (Index k = 0; k < dynamics_.cols(); ++k) {
      const Complex weight = shape(row, k, random);
      if constexpr (is_complex<S>) {
        values += weight * dynamics_.col(k);
      } else {
        values += weight.real() * cosines_.col(k) - weight.imag() * sines_.col(k);
      }
    }
  }

  // Independent AR(1) series of unit variance, which the kernel then mixes across rows.
  Matrix<S> noise_sources(Index first, Index count) const {
    if (options_.noise == 0) return {};
    Matrix<S> sources(times(), count);
    for (Index d = 0; d < count; ++d) {
      Vector<S> series =
          Random(options_.seed, noise_stream, first + d).normal_matrix<S>(times(), 1);
      for (Index t = 1; options_.time_correlation > 0 && t < times(); ++t) {
        series[t] = memory_[t] * series[t - 1] + renewal_[t] * series[t];
      }
      sources.col(d) = series;
    }
    return sources;
  }

  void hide(Index row, Vector<S>& values) const {
    Random random(options_.seed, gap_stream, row);
    for (S& value : values) {
      if (random.uniform() < options_.gaps) value *= gap;
    }
  }

  WavesOptions options_;
  RowRange range_;
  ComplexMatrix dynamics_;  // Times × modes.
  RealMatrix cosines_;
  RealMatrix sines_;
  RealVector memory_;  // The noise's correlation with the time before.
  RealVector renewal_;
  RealVector kernel_;
};

}  // namespace

WavesOptions WavesOptions::resolved() const {
  constexpr Index most_times = 100'000'000;
  constexpr Index most_entries = Index{1} << 50;
  require(rows >= 1, "there must be at least one row");
  require(times >= 1 && times <= most_times, "the number of times must be from 1 to 100,000,000");
  require(rows <= most_entries / times, "rows × times must be at most 2^50");
  require(width >= 1 && rows % width == 0, "the grid's width must divide the number of rows");
  require(step > 0 && std::isfinite(step * times), "the time step must be positive and finite");
  require(noise >= 0 && std::isfinite(noise), "the noise level must be finite and not negative");
  require(std::isfinite(offset), "the offset must be finite");
  require(time_correlation >= 0 && time_correlation < 1, "the time correlation must be in [0, 1)");
  require(smoothing >= 0 && smoothing <= 1000, "the smoothing must be from 0 to 1,000 rows");
  require(smoothing * times <= most_times, "smoothing × times must be at most 100,000,000");
  require(gaps >= 0 && gaps < 1, "the share of gaps must be in [0, 1)");
  require(jitter >= 0 && jitter < 1, "the jitter must be in [0, 1)");
  require(std::abs(drift) < 2, "the drift must be between -2 and 2");

  WavesOptions full = *this;
  if (!frequency.empty()) full.modes = std::ssize(frequency);
  require(full.modes >= 0 && full.modes <= 1000, "the number of modes must be from 0 to 1,000");
  require(full.modes * times <= most_times, "modes × times must be at most 100,000,000");
  // One frequency in each of equal bands below 0.8 Nyquist; the sine keeps them from being
  // harmonic.
  complete(full.frequency, full.modes, "frequency", [&](double k) {
    return 0.4 * (k + 0.45 + 0.15 * std::sin(2.4 * k + 4)) /
           (std::max<Index>(full.modes, 4) * step);
  });
  complete(full.growth, full.modes, "growth", [&](double k) {
    return -(0.2 + 0.8 * k / full.modes) / ((driven ? 10 : times) * step);
  });
  complete(full.amplitude, full.modes, "amplitude", [](double k) { return 1 / (1 + 0.25 * k); });
  require(!driven || std::ranges::all_of(full.growth, [](double rate) { return rate < 0; }),
          "a driven mode must decay");
  return full;
}

double WavesOptions::frequency_at(Index mode, double time) const {
  return frequency[mode] * (1 - drift / 2 * std::cos(std::numbers::pi * time / span_of(*this)));
}

template <class S>
Snapshots<S> streamed_waves(const Comm& comm, const WavesOptions& options) {
  WavesOptions truth = options.resolved();
  Timeline timeline = timeline_of(truth);
  const RowRange range = even_share(comm, truth.rows);
  auto source = std::make_shared<WaveRows<S>>(std::move(truth), timeline.times, range);
  return {std::move(source), range, std::move(timeline), {}};
}

template <class S>
Snapshots<S> waves(const Comm& comm, const WavesOptions& options) {
  Snapshots<S> data = streamed_waves<S>(comm, options);
  Matrix<S> values(options.times, data.range.count);
  for_each_block(*data.source, [&](Index first, const MatrixView<S>& block) {
    values.middleCols(first, block.cols()) = block;
  });
  data.source = std::make_shared<MemoryRows<S>>(std::move(values));
  return data;
}

#define BAYESDYN_INSTANTIATE(S)                                              \
  template Snapshots<S> streamed_waves<S>(const Comm&, const WavesOptions&); \
  template Snapshots<S> waves<S>(const Comm&, const WavesOptions&);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
