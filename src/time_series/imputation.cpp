#include "time_series/imputation.hpp"

#include "linalg/envelope.hpp"
#include "linalg/products.hpp"
#include "time_series/observed_regression.hpp"

namespace bayesdyn {
namespace {

struct Entry {
  Index node;
  Index channel;
};

template <class S>
std::vector<Entry> list_missing(const MatrixView<S>& x) {
  std::vector<Entry> missing;
  for (Index t = 0; t < x.rows(); ++t) {
    for (Index j = 0; j < x.cols(); ++j) {
      if (is_gap(x(t, j))) missing.push_back({t, j});
    }
  }
  return missing;
}

// Nodes of some channels, whose missing values are independent of all others given the observed.
struct ImputationBlock {
  Span nodes;
  Index first_channel = 0;
  Span fills;  // Positions in the list of all missing values.
};

// `order` complete nodes separate blocks, and each block includes them on both sides.
template <class S>
std::vector<ImputationBlock> split_into_blocks(const Matrix<S>& x, const Lattice& lattice,
                                               Index channels, Index order) {
  // Shorter blocks are joined, since each has a fixed cost.
  constexpr Index min_length = 512;
  std::vector<ImputationBlock> blocks;
  Index fill_count = 0;
  for (Index first = 0; first < x.cols(); first += channels) {
    Indices counts = Indices::Zero(x.rows());
    for (Index j = first; j < first + channels; ++j)
      counts.array() += x.col(j).array().isNaN().template cast<Index>();
    for (const Span& span : lattice.spans) {
      const std::size_t earlier_count = blocks.size();
      for (Index t = span.first; t < span.end(); ++t) {
        if (counts[t] == 0) continue;
        if (blocks.size() == earlier_count ||
            (t >= blocks.back().nodes.end() && t >= blocks.back().nodes.first + min_length))
          blocks.push_back({{std::max(t - order, span.first), 0}, first, {fill_count, 0}});
        ImputationBlock& block = blocks.back();
        block.nodes.count = std::min(t + order + 1, span.end()) - block.nodes.first;
        block.fills.count += counts[t];
        fill_count += counts[t];
      }
    }
  }
  return blocks;
}

// With E = L F, the log density is −‖E‖² up to a factor. Its Hessian couples nodes s ≤ t by the sum
// of conj(F_l) F_{l + t − s}ᵀ over the lags l for which t + l is a response.
template <class S>
class SpanImputer {
 public:
  explicit SpanImputer(const WhiteningFilter<S>& filter)
      : filter_(filter),
        channels_(filter.coefficients.cols()),
        cumulative_(multiply_by_adjoint(filter.coefficients, filter.coefficients).conjugate()) {
    const Index size = cumulative_.rows() - channels_;
    for (Index j = 0; j < size; ++j) {
      cumulative_.col(j + channels_).tail(size) += cumulative_.col(j).head(size);
    }
  }

  // Returns the conditional mean and a draw as two columns, with the missing values of `x` in the
  // order of time. `normal` has a standard normal number for each.
  [[nodiscard]] Matrix<S> impute(Matrix<S> x, const RealVector& variances,
                                 const Vector<S>& normal) const {
    const std::vector<Entry> missing = list_missing<S>(x);
    x = replace_missing_by_zero(x);
    const Index count = std::ssize(missing);
    const Index order = filter_.order();
    const Matrix<S> innovations =
        x.rows() > order ? filter_.apply(x, {{order, x.rows() - order}}).transpose() : Matrix<S>();
    const Matrix<S> coefficients = filter_.coefficients.transpose();

    std::vector<Index> first_columns(count);
    for (Index i = 0, first = 0; i < count; ++i) {
      while (missing[first].node < missing[i].node - order) ++first;
      first_columns[i] = first;
    }
    EnvelopeMatrix<S> precision(first_columns);
    Vector<S> linear_term = Vector<S>::Zero(count);
    for (Index j = 0; j < count; ++j) {
      const auto [node, channel] = missing[j];
      for (Index i = first_columns[j]; i <= j; ++i)
        precision[j, i] = get_precision(missing[j], missing[i], x.rows());
      precision[j, j] = precision[j, j] * (1 + 1e-10) + (node < order ? 1 / variances[channel] : 0);
      for (Index lag = std::max<Index>(order - node, 0); lag <= order && node + lag < x.rows();
           ++lag) {
        linear_term[j] -=
            coefficients.col(lag * channels_ + channel).dot(innovations.col(node + lag - order));
      }
    }
    precision.factorize();
    precision.solve_lower(linear_term);
    Vector<S> drawn = linear_term + normal;
    precision.solve_adjoint(linear_term);
    precision.solve_adjoint(drawn);
    Matrix<S> fills(count, 2);
    fills << linear_term, drawn;
    return fills;
  }

 private:
  [[nodiscard]] S get_precision(Entry later, Entry earlier, Index length) const {
    const Index distance = later.node - earlier.node;
    const auto sum_up_to = [&](Index lag) {
      return lag < 0 ? S{0}
                     : cumulative_(lag * channels_ + later.channel,
                                   (lag + distance) * channels_ + earlier.channel);
    };
    const Index first = std::max<Index>(filter_.order() - later.node, 0);
    const Index last = std::min(filter_.order() - distance, length - 1 - later.node);
    return last < first ? S{0} : sum_up_to(last) - sum_up_to(first - 1);
  }

  const WhiteningFilter<S>& filter_;
  Index channels_;
  Matrix<S> cumulative_;  // Sums along the block diagonals of conj(F) Fᵀ.
};

}  // namespace

template <class S>
Imputation<S> impute_missing(const Matrix<S>& x, const Lattice& lattice,
                             const WhiteningFilter<S>& filter, const RealVector& variances,
                             Random& random) {
  const SpanImputer<S> imputer(filter);
  const Index channels = filter.coefficients.cols();
  const std::vector<ImputationBlock> blocks =
      split_into_blocks(x, lattice, channels, filter.order());
  const auto get_values = [&](const ImputationBlock& block) {
    return x.block(block.nodes.first, block.first_channel, block.nodes.count, channels);
  };
  const Index fill_count = blocks.empty() ? 0 : blocks.back().fills.end();
  const Vector<S> normal = random.normal_matrix<S>(fill_count, 1);
  const Comm& workers =
      lattice.get_workers(2 * static_cast<double>(x.size() * filter.coefficients.rows()));
  Matrix<S> fills = Matrix<S>::Zero(fill_count, 2);
  for (const ImputationBlock& block : blocks) {
    const auto [first, count] = block.fills;
    if ((first + count / 2) * workers.size() / fill_count != workers.rank()) continue;
    fills.middleRows(first, count) =
        imputer.impute(get_values(block), variances.segment(block.first_channel, channels),
                       normal.segment(first, count));
  }
  workers.sum_in_place(fills);
  Imputation<S> imputation{x, x};
  for (const ImputationBlock& block : blocks) {
    for (Index i = block.fills.first;
         const auto [node, channel] : list_missing<S>(get_values(block))) {
      imputation.mean(block.nodes.first + node, block.first_channel + channel) = fills(i, 0);
      imputation.draw(block.nodes.first + node, block.first_channel + channel) = fills(i++, 1);
    }
  }
  return imputation;
}

template <class S>
Imputer<S>::Imputer(Matrix<S> x, Matrix<S> start, const Lattice& lattice, Coupling coupling)
    : observed_(std::move(x)),
      imputation_{start, std::move(start)},
      lattice_(lattice),
      coupling_(coupling),
      observed_share_(compute_observed_shares(observed_).mean()) {}

template <class S>
const Matrix<S>& Imputer<S>::draw(Index iteration_count) {
  const Matrix<S>& completed = imputation_.draw;
  if (observed_share_ == 1) return completed;
  const bool is_joint = coupling_ == Coupling::joint;
  const Index max_order = get_max_lag_order(lattice_, observed_.cols(), coupling_);
  const std::vector<Span> responses = lattice_.get_response_spans(max_order);
  for (Index iteration = 0; iteration < iteration_count; ++iteration) {
    LagMoments<S> moments{
        .gram = compute_lag_gram(lattice_, completed, responses, max_order, coupling_),
        .channels = is_joint ? observed_.cols() : 1,
        .responses = static_cast<double>(count_indices(responses)),
        .observed_share = observed_share_};
    const LagModel model = select_lag_model(moments);
    moments.replicates = static_cast<double>(is_joint ? 1 : observed_.cols());
    const RealVector variances =
        completed.colwise().squaredNorm().array() / completed.rows() + 1e-270;
    imputation_ = impute_missing<S>(observed_, lattice_, {moments, model}, variances, random_);
  }
  return completed;
}

template <class S>
Matrix<S> subtract_regression_with_imputation(const Matrix<S>& design, Matrix<S>& values,
                                              const Lattice& lattice) {
  Matrix<S> coefficients = subtract_regression(design, values);
  if (!values.hasNaN() || design.cols() == 0) return coefficients;
  Matrix<S> completed = replace_missing_by_zero(lattice.map_to_nodes(values));
  for (Index iteration = 0; iteration < Imputer<S>::burn_in; ++iteration) {
    Imputer<S> imputer(lattice.map_to_nodes(values), completed, lattice, Coupling::joint);
    completed = imputer.draw(1);
    Matrix<S> mean = imputer.get_mean()(lattice.node_indices, Eigen::indexing::all);
    const Matrix<S> change = subtract_regression(design, mean);
    coefficients += change;
    add_product(values, design, change, -1);
    completed(lattice.node_indices, Eigen::indexing::all) -= multiply(design, change);
  }
  return coefficients;
}

#define BAYESDYN_INSTANTIATE(S)                                                                 \
  template Imputation<S> impute_missing(const Matrix<S>&, const Lattice&,                       \
                                        const WhiteningFilter<S>&, const RealVector&, Random&); \
  template Matrix<S> subtract_regression_with_imputation(const Matrix<S>&, Matrix<S>&,          \
                                                         const Lattice&);                       \
  template class Imputer<S>;
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
