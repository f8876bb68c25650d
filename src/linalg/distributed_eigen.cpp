#include "bayesdyn/linalg/distributed_eigen.hpp"

#include <array>

#include "linalg/lapack.hpp"

// ScaLAPACK ships no C header.
extern "C" {
int Csys2blacs_handle(MPI_Comm comm);
void Cfree_blacs_system_handle(int handle);
void Cblacs_gridinit(int* context, const char* order, int rows, int cols);
void Cblacs_gridinfo(int context, int* rows, int* cols, int* row, int* col);
void Cblacs_gridexit(int context);
void pdsyevd_(const char* job, const char* triangle, const int* n, double* a, const int* ia,
              const int* ja, const int* desc_a, double* values, double* z, const int* iz,
              const int* jz, const int* desc_z, double* work, const int* lwork, int* iwork,
              const int* liwork, int* info, std::size_t job_length, std::size_t triangle_length);
void pzheevd_(const char* job, const char* triangle, const int* n, std::complex<double>* a,
              const int* ia, const int* ja, const int* desc_a, double* values,
              std::complex<double>* z, const int* iz, const int* jz, const int* desc_z,
              std::complex<double>* work, const int* lwork, double* rwork, const int* lrwork,
              int* iwork, const int* liwork, int* info, std::size_t job_length,
              std::size_t triangle_length);
}

namespace bayesdyn {
namespace {

constexpr int block = 32;

// The most nearly square process grid that uses every rank.
class ProcessGrid {
 public:
  explicit ProcessGrid(const Comm& comm)
      : system_(Csys2blacs_handle(comm.handle())), context_(system_) {
    rows_ = static_cast<int>(std::sqrt(comm.size()));
    while (comm.size() % rows_ != 0) --rows_;
    Cblacs_gridinit(&context_, "R", rows_, comm.size() / rows_);
    Cblacs_gridinfo(context_, &rows_, &cols_, &row_, &col_);
  }
  ProcessGrid(const ProcessGrid&) = delete;
  ProcessGrid& operator=(const ProcessGrid&) = delete;
  ~ProcessGrid() {
    Cblacs_gridexit(context_);
    Cfree_blacs_system_handle(system_);
  }

  [[nodiscard]] int context() const { return context_; }
  [[nodiscard]] std::vector<Index> my_rows(Index n) const { return cyclic_share(n, row_, rows_); }
  [[nodiscard]] std::vector<Index> my_cols(Index n) const { return cyclic_share(n, col_, cols_); }

 private:
  static std::vector<Index> cyclic_share(Index n, int position, int count) {
    std::vector<Index> indices;
    for (Index i = 0; i < n; ++i) {
      if ((i / block) % count == position) indices.push_back(i);
    }
    return indices;
  }

  int system_;
  int context_;
  int rows_ = 1;
  int cols_ = 1;
  int row_ = 0;
  int col_ = 0;
};

}  // namespace

template <class S>
HermitianEigen<S> scalapack_eigen(const Comm& comm, const Matrix<S>& a) {
  if (comm.size() == 1) return hermitian_eigen(a);  // MPI may not have been started.
  const ProcessGrid grid(comm);
  const int n = as_int(a.rows());
  const std::vector<Index> rows = grid.my_rows(n);
  const std::vector<Index> cols = grid.my_cols(n);
  const Index height = std::ssize(rows);
  const Index width = std::ssize(cols);
  Matrix<S> local = Matrix<S>::Zero(std::max<Index>(height, 1), std::max<Index>(width, 1));
  local.topLeftCorner(height, width) = a(rows, cols);
  Matrix<S> local_vectors = Matrix<S>::Zero(local.rows(), local.cols());
  const std::array<int, 9> layout{1, grid.context(),      n, n, block, block, 0,
                                  0, as_int(local.rows())};

  RealVector values(n);
  std::vector<S> work(1);
  std::vector<double> real_work(1);
  std::vector<int> integer_work(1);
  const auto solve = [&](int work_size, int real_size, int integer_size) {
    const int one = 1;
    int info = 0;
    if constexpr (is_complex<S>) {
      pzheevd_("V", "L", &n, local.data(), &one, &one, layout.data(), values.data(),
               local_vectors.data(), &one, &one, layout.data(), work.data(), &work_size,
               real_work.data(), &real_size, integer_work.data(), &integer_size, &info, 1, 1);
    } else {
      pdsyevd_("V", "L", &n, local.data(), &one, &one, layout.data(), values.data(),
               local_vectors.data(), &one, &one, layout.data(), work.data(), &work_size,
               integer_work.data(), &integer_size, &info, 1, 1);
    }
    check_lapack(info, "pheevd");
  };
  solve(-1, -1, -1);
  // The queried sizes can be too small, which gives wrong vectors or a hang rather than an error.
  const Index padding =
      2 * block * block + (2 * block + 2) * Index{n + block} + (height + block) * (width + block);
  work.resize(static_cast<Index>(std::real(work[0])) + padding);
  real_work.resize(is_complex<S> ? static_cast<Index>(real_work[0]) + padding : 1);
  integer_work.resize(integer_work[0] + n);
  solve(as_int(std::ssize(work)), as_int(std::ssize(real_work)), as_int(std::ssize(integer_work)));

  Matrix<S> vectors = Matrix<S>::Zero(n, n);
  vectors(rows, cols) = local_vectors.topLeftCorner(height, width);
  comm.sum_in_place(vectors);
  comm.broadcast(values);
  vectors.rowwise().reverseInPlace();
  return {values.reverse(), std::move(vectors)};
}

template HermitianEigen<double> scalapack_eigen(const Comm&, const RealMatrix&);
template HermitianEigen<Complex> scalapack_eigen(const Comm&, const ComplexMatrix&);

}  // namespace bayesdyn
