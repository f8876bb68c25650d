#include "bayesdyn/linalg/column_sum.hpp"

#include <utility>

#include "bayesdyn/linalg/distributed_eigen.hpp"
#include "bayesdyn/linalg/leading.hpp"
#include "bayesdyn/parallel/partition.hpp"

namespace bayesdyn {
namespace {

// A whole decomposition is cubic in the order, but more ranks share it better.
bool leading_part_suffices(const Comm& comm, Index order) {
  return order > most_ordered_columns * std::max(comm.size() / 2, 1);
}

template <class S>
Spectrum<S> whole_spectrum(const Comm& comm, const Matrix<S>& columns, Route route) {
  if (route == Route::qr) {
    const Svd<S> svd = thin_svd(columns);
    return {svd.u * svd.values.asDiagonal(), svd.values.cwiseAbs2()};
  }
  Matrix<S> small_gram = Matrix<S>::Zero(columns.cols(), columns.cols());
  add_gram<S>(columns.adjoint(), small_gram);
  const auto [values, vectors] = hermitian_eigen(comm, small_gram);
  return {columns * vectors, values.cwiseMax(0.0)};
}

// From each rank's part of some factor.
template <class S>
Spectrum<S> spectrum_of_parts(const Comm& comm, Matrix<S> mine, Index count, Route route) {
  if (!leading_part_suffices(comm, comm.sum(mine.cols()))) {
    return whole_spectrum(comm, comm.gather_columns(mine), route);
  }
  const Matrix<S> leading = whole_spectrum(comm, take_leading(comm, mine, count), route).factor;
  // Columns are added at the end, which moves none of the others.
  if (comm.rank() + 1 == comm.size()) {
    mine.conservativeResize(Eigen::NoChange, mine.cols() + leading.cols());
    mine.rightCols(leading.cols()) = leading;
  }
  Spectrum<S> result{comm.size() == 1 ? std::move(mine) : comm.gather_columns(mine), {}};
  result.factor.leftCols(leading.cols()).swap(result.factor.rightCols(leading.cols()));
  result.energies = result.factor.colwise().squaredNorm();
  return result;
}

// From a factor that every rank holds.
template <class S>
Spectrum<S> spectrum_of_factor(const Comm& comm, const Matrix<S>& factor, Index count,
                               Route route) {
  if (!leading_part_suffices(comm, factor.cols())) return whole_spectrum(comm, factor, route);
  const RowRange share = even_share(comm, factor.cols());
  return spectrum_of_parts<S>(comm, factor.middleCols(share.first, share.count), count, route);
}

template <class S>
Spectrum<S> spectrum_of_gram(const Comm& comm, const Matrix<S>& gram, Index count) {
  if (leading_part_suffices(comm, gram.rows())) {
    const auto root = cholesky(gram);
    if (!comm.any(!root)) return spectrum_of_factor(comm, *root, count, Route::gram);
  }
  auto [values, vectors] = hermitian_eigen(comm, gram);
  values = values.cwiseMax(0.0);
  vectors *= values.cwiseSqrt().asDiagonal();
  return {std::move(vectors), std::move(values)};
}

template <class S>
Matrix<S> compress_together(const Matrix<S>& a, const Matrix<S>& b) {
  Matrix<S> both(a.rows(), a.cols() + b.cols());
  both.leftCols(a.cols()) = a;
  both.rightCols(b.cols()) = b;
  return compress_columns(both);
}

}  // namespace

template <class S>
Matrix<S> ColumnSum<S>::take_pending() {
  pending_.conservativeResize(length_, std::exchange(pending_columns_, 0));
  return std::exchange(pending_, {});
}

template <class S>
void ColumnSum<S>::start_gram() {
  if (gram_.size() > 0) return;
  gram_.setZero(length_, length_);
  add_gram<S>(take_pending(), gram_);
}

template <class S>
void ColumnSum<S>::add(const MatrixView<S>& columns) {
  count_ += columns.cols();
  if (route_ == Route::gram && pending_columns_ + columns.cols() > length_) start_gram();
  if (gram_.size() > 0) {
    add_gram(columns, gram_);
    return;
  }
  const Index needed = pending_columns_ + columns.cols();
  if (needed > pending_.cols()) pending_.conservativeResize(length_, needed + pending_columns_ / 4);
  if (columns.cols() > 0) pending_.middleCols(pending_columns_, columns.cols()) = columns;
  pending_columns_ = needed;
  if (pending_columns_ > 8 * length_) {
    pending_ = compress_columns(take_pending());
    pending_columns_ = pending_.cols();
  }
}

template <class S>
Spectrum<S> ColumnSum<S>::spectrum(const Comm& comm) && {
  const bool few = comm.sum(gram_.size() > 0 ? length_ + 1 : pending_columns_) <= length_;
  const Index count = comm.sum(count_);
  Spectrum<S> result;
  if (few) {
    result = spectrum_of_parts(comm, take_pending(), count, route_);
  } else if (route_ == Route::qr) {
    const Matrix<S> merged = comm.merge<S>(compress_columns(take_pending()), compress_together<S>);
    result = spectrum_of_factor(comm, merged, count, route_);
  } else {
    start_gram();
    comm.sum_in_place(gram_);
    result = spectrum_of_gram(comm, gram_, count);
  }
  result.count = count;
  return result;
}

template class ColumnSum<double>;
template class ColumnSum<Complex>;

}  // namespace bayesdyn
