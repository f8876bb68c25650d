#include "bayesdyn/linalg/leading.hpp"

#include "bayesdyn/core/random.hpp"
#include "bayesdyn/linalg/dense.hpp"

namespace bayesdyn {
namespace {

constexpr Index krylov_width = 32;
// By then, a singular value a tenth above the noise's has come out of it.
constexpr Index fewest_leading_columns = 4 * krylov_width;

// Whether the last block has left the energies above the noise as they were. The largest of noise
// is (√rows + √series)² times its variance (Marchenko and Pastur).
template <class S>
bool has_settled(const MatrixView<S>& leading, double energy, Index series) {
  Matrix<S> gram = Matrix<S>::Zero(leading.cols(), leading.cols());
  add_gram<S>(leading.adjoint(), gram);
  const Index earlier = leading.cols() - krylov_width;
  const RealVector now = hermitian_eigen(gram).values;
  const RealVector before = hermitian_eigen<S>(gram.topLeftCorner(earlier, earlier)).values;
  const double edge = std::pow(1 / std::sqrt(leading.rows()) + 1 / std::sqrt(series), 2);
  for (Index k = 0; k < leading.cols() / 2; ++k) {
    if (now[k] < edge * energy) return true;
    if (now[k] - before[k] > 1e-4 * now[k]) return false;
    energy -= now[k];
  }
  return false;
}

}  // namespace

template <class S>
Matrix<S> take_leading(const Comm& comm, Matrix<S>& mine, Index series, Index least) {
  const Index columns = comm.sum(mine.cols());
  const Index first = comm.sum_before(mine.cols());
  const double energy = comm.sum(mine.squaredNorm());
  Matrix<S> basis(columns, most_leading_columns);
  Matrix<S> leading(mine.rows(), most_leading_columns);
  Random random(0);
  Matrix<S> image = random.normal_matrix<S>(mine.rows(), krylov_width);
  Index done = 0;
  while (done < most_leading_columns) {
    Matrix<S> fresh = comm.gather_columns<S>(image.adjoint() * mine).adjoint();
    // Once the basis holds all of a matrix of low rank, this trace of noise gives it new
    // directions. So little is left of the block then that it takes two passes.
    fresh /= std::max(fresh.stableNorm(), 1e-300);
    fresh += 1e-14 * random.normal_matrix<S>(columns, krylov_width);
    for (int pass = 0; pass < 2; ++pass) {
      const Matrix<S> along = basis.leftCols(done).adjoint() * fresh;
      fresh.noalias() -= basis.leftCols(done) * along;
      fresh = thin_qr(std::move(fresh)).q;
    }
    basis.middleCols(done, krylov_width) = fresh;
    image.noalias() = mine * fresh.middleRows(first, mine.cols());
    comm.sum_in_place(image);
    leading.middleCols(done, krylov_width) = image;
    image /= std::max(image.norm(), 1e-300);
    done += krylov_width;
    if (done >= std::max(least, fewest_leading_columns) &&
        comm.any(has_settled<S>(leading.leftCols(done), energy, series))) {
      break;
    }
  }
  leading.conservativeResize(Eigen::NoChange, done);
  mine.noalias() -= leading * basis.block(first, 0, mine.cols(), done).adjoint();
  return leading;
}

template RealMatrix take_leading(const Comm&, RealMatrix&, Index, Index);
template ComplexMatrix take_leading(const Comm&, ComplexMatrix&, Index, Index);

}  // namespace bayesdyn
