#include "linalg/envelope.hpp"

#include <stdexcept>

namespace bayesdyn {

template <class S>
EnvelopeMatrix<S>::EnvelopeMatrix(std::vector<Index> first_columns)
    : first_columns_(std::move(first_columns)), origins_(first_columns_.size()) {
  Index size = 0;
  for (Index i = 0; i < std::ssize(origins_); ++i) {
    origins_[i] = size - first_columns_[i];
    size += i - first_columns_[i] + 1;
  }
  entries_.resize(size);
}

// Column by column, so that the dot products of the inner loop do not wait for each other.
template <class S>
void EnvelopeMatrix<S>::factorize() {
  const Index order = std::ssize(origins_);
  for (Index j = 0; j < order; ++j) {
    const double square = get_pivot(j) - get_segment(j, first_columns_[j], j).squaredNorm();
    if (!(square > 0)) throw std::runtime_error("an envelope matrix is not positive definite");
    (*this)[j, j] = std::sqrt(square);
    const double inverse_pivot = 1 / get_pivot(j);
    for (Index i = j + 1; i < order && first_columns_[i] <= j; ++i) {
      const Index first = first_columns_[i];
      S& entry = (*this)[i, j];
      entry = (entry - get_segment(j, first, j).dot(get_segment(i, first, j))) * inverse_pivot;
    }
  }
}

template <class S>
void EnvelopeMatrix<S>::solve_lower(Vector<S>& x) const {
  for (Index i = 0; i < x.size(); ++i) {
    const Index first = first_columns_[i];
    x[i] = (x[i] - get_segment(i, first, i).cwiseProduct(x.segment(first, i - first)).sum()) /
           get_pivot(i);
  }
}

template <class S>
void EnvelopeMatrix<S>::solve_adjoint(Vector<S>& x) const {
  for (Index i = x.size() - 1; i >= 0; --i) {
    const Index first = first_columns_[i];
    const S value = x[i] /= get_pivot(i);
    x.segment(first, i - first) -= value * get_segment(i, first, i).conjugate();
  }
}

template class EnvelopeMatrix<double>;
template class EnvelopeMatrix<Complex>;

}  // namespace bayesdyn
