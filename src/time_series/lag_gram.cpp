#include "time_series/lag_gram.hpp"

#include <utility>

#include "bayesdyn/parallel/partition.hpp"
#include "linalg/products.hpp"

namespace bayesdyn {
namespace {

// Calls `visit(first row, rows)` on consecutive blocks of the lag matrix, which fit in the cache.
template <class S, class Visit>
void for_each_lag_block(const Matrix<S>& x, const std::vector<Span>& responses, Index order,
                        Visit visit) {
  const Index channels = x.cols();
  const Index width = channels * (order + 1);
  const Index block_rows = std::clamp<Index>((1 << 15) / std::max<Index>(width, 1), 64, 512);
  Matrix<S> lagged(block_rows, width);
  Index row = 0;
  for (const Span& span : responses) {
    for (Index first = span.first; first < span.end(); first += block_rows) {
      const Index count = std::min(block_rows, span.end() - first);
      for (Index lag = 0; lag <= order; ++lag) {
        lagged.block(0, lag * channels, count, channels) = x.middleRows(first - lag, count);
      }
      visit(std::exchange(row, row + count), MatrixView<S>(lagged.topRows(count)));
    }
  }
}

}  // namespace

template <class S>
Matrix<S> compute_lag_products(const Matrix<S>& y, const Matrix<S>& x,
                               const std::vector<Span>& responses, Index order) {
  Matrix<S> products = Matrix<S>::Zero(y.cols(), x.cols() * (order + 1));
  if (products.size() == 0) return products;
  for_each_lag_block(x, responses, order, [&](Index row, const MatrixView<S>& lagged) {
    products += multiply_adjoint(y.middleRows(row, lagged.rows()), lagged);
  });
  return products;
}

template <class S>
Matrix<S> multiply_lag_matrix(const Matrix<S>& x, const std::vector<Span>& responses,
                              const Matrix<S>& f) {
  Matrix<S> product = Matrix<S>::Zero(count_indices(responses), f.cols());
  for_each_lag_block(x, responses, f.rows() / x.cols() - 1,
                     [&](Index row, const MatrixView<S>& lagged) {
                       add_product(product.middleRows(row, lagged.rows()), lagged, f);
                     });
  return product;
}

template <class S>
Matrix<S> compute_coupled_gram(const Matrix<S>& a, Index order, Coupling coupling) {
  const Index size = coupling == Coupling::joint ? a.cols() : order + 1;
  if (a.size() == 0) return Matrix<S>::Zero(size, size);
  return compute_gram(Eigen::Map<const Matrix<S>>(a.data(), a.size() / size, size));
}

template <class S>
Matrix<S> compute_lag_gram(const Matrix<S>& x, const std::vector<Span>& responses, Index order,
                           Coupling coupling) {
  const Index block = coupling == Coupling::joint ? x.cols() : 1;
  Matrix<S> gram = Matrix<S>::Zero(block * (order + 1), block * (order + 1));
  if (block == x.cols() && block > 1) {
    for_each_lag_block(x, responses, order, [&](Index /*row*/, const MatrixView<S>& lagged) {
      gram.topRows(block) += multiply_adjoint(lagged.leftCols(block), lagged);
    });
  } else {
    for (Index j = 0; j < x.cols(); ++j) {
      for (const Span& span : responses) {
        for (Index lag = 0; lag <= order; ++lag) {
          gram(0, lag) += x.col(j)
                              .segment(span.first, span.count)
                              .dot(x.col(j).segment(span.first - lag, span.count));
        }
      }
    }
  }

  // One more lag on both sides gains the row before each span, and loses the span's last row.
  Matrix<S> gained(std::ssize(responses), x.cols() * order);
  Matrix<S> lost(gained.rows(), gained.cols());
  for (Index s = 0; s < gained.rows(); ++s) {
    for (Index lag = 0; lag < order; ++lag) {
      gained.row(s).segment(lag * x.cols(), x.cols()) = x.row(responses[s].first - 1 - lag);
      lost.row(s).segment(lag * x.cols(), x.cols()) = x.row(responses[s].end() - 1 - lag);
    }
  }
  const Matrix<S> change = compute_coupled_gram(gained, order - 1, coupling) -
                           compute_coupled_gram(lost, order - 1, coupling);
  const Index size = block * order;
  gram.bottomLeftCorner(size, block) = gram.topRightCorner(block, size).adjoint();
  for (Index j = 0; j < size; ++j) {
    gram.col(j + block).tail(size) = gram.col(j).head(size) + change.col(j);
  }
  return gram;
}

template <class S>
Matrix<S> compute_lag_gram(const Lattice& lattice, const Matrix<S>& x,
                           const std::vector<Span>& responses, Index order, Coupling coupling) {
  const Index width = (order + 1) * (coupling == Coupling::joint ? x.cols() : 1);
  const Comm& workers = lattice.get_workers(2 * static_cast<double>(x.size() * width));
  const RowRange share = even_share(workers, count_indices(responses));
  Matrix<S> gram =
      compute_lag_gram(x, slice_spans(responses, {share.first, share.count}), order, coupling);
  workers.sum_in_place(gram);
  return gram;
}

#define BAYESDYN_INSTANTIATE(S)                                                                   \
  template Matrix<S> compute_lag_gram(const Lattice&, const Matrix<S>&, const std::vector<Span>&, \
                                      Index, Coupling);                                           \
  template Matrix<S> compute_lag_products(const Matrix<S>&, const Matrix<S>&,                     \
                                          const std::vector<Span>&, Index);                       \
  template Matrix<S> multiply_lag_matrix(const Matrix<S>&, const std::vector<Span>&,              \
                                         const Matrix<S>&);                                       \
  template Matrix<S> compute_coupled_gram(const Matrix<S>&, Index, Coupling);                     \
  template Matrix<S> compute_lag_gram(const Matrix<S>&, const std::vector<Span>&, Index, Coupling);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
