#pragma once

#include <mpi.h>

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bayesdyn/core/error.hpp"
#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// A group of ranks. Every member function other than the accessors is collective.
class Comm {
 public:
  /// This process alone. Works without MPI having been started.
  Comm() = default;
  /// Duplicates a communicator, so that our messages cannot meet the caller's.
  explicit Comm(MPI_Comm parent);
  Comm(Comm&& other) noexcept;
  Comm(const Comm&) = delete;
  Comm& operator=(const Comm&) = delete;
  Comm& operator=(Comm&&) = delete;
  ~Comm();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_root() const { return rank_ == 0; }
  /// For libraries that communicate by themselves.
  [[nodiscard]] MPI_Comm handle() const { return handle_; }

  /// The ranks that pass the same colour, in their present order.
  [[nodiscard]] Comm split(int colour) const;
  void barrier() const;

  [[nodiscard]] double sum(double value) const;
  [[nodiscard]] Index sum(Index value) const;
  [[nodiscard]] double max(double value) const;
  [[nodiscard]] Index max(Index value) const;
  [[nodiscard]] bool any(bool value) const { return max(Index{value}) != 0; }
  /// The sum of `value` over the ranks before this one.
  [[nodiscard]] Index sum_before(Index value) const;

  /// Entrywise, on real or complex matrices and vectors of the same shape on every rank.
  template <class Derived>
  void sum_in_place(Eigen::PlainObjectBase<Derived>& values) const {
    sum_in_place(as_doubles(values));
  }
  void sum_in_place(std::span<double> values) const;
  void max_in_place(RealVector& values) const;

  /// Resizes the receivers.
  template <class Derived>
  void broadcast(Eigen::PlainObjectBase<Derived>& values, int root = 0) const {
    std::array<Index, 2> shape{values.rows(), values.cols()};
    broadcast_bytes(std::as_writable_bytes(std::span(shape)), root);
    values.resize(shape[0], shape[1]);
    broadcast_bytes(std::as_writable_bytes(std::span(values.data(), values.size())), root);
  }
  void broadcast(std::string& text, int root = 0) const;
  void broadcast_bytes(std::span<std::byte> bytes, int root = 0) const;

  /// Every rank's value, in rank order.
  [[nodiscard]] std::vector<Index> gather(Index value) const;

  /// Every rank's columns side by side in rank order, on every rank. Row counts must agree.
  template <class S>
  [[nodiscard]] Matrix<S> gather_columns(const Matrix<S>& mine) const;

  /// Sends the next `counts[p]` columns to rank p, and returns those received in rank order. Row
  /// counts must agree.
  template <class S>
  [[nodiscard]] Matrix<S> exchange_columns(const Matrix<S>& mine,
                                           const std::vector<Index>& counts) const;

  /// Merges every rank's matrix along a binary tree, and gives all ranks the result. Row counts
  /// must agree.
  template <class S>
  [[nodiscard]] Matrix<S> merge(
      Matrix<S> mine,
      const std::function<Matrix<S>(const Matrix<S>&, const Matrix<S>&)>& combine) const;

  /// If any rank passes a message, throws the lowest such rank's as an InputError on all of them.
  void throw_if_any(const std::optional<std::string>& message) const;

  /// Ends every rank of the job. Not collective.
  [[noreturn]] void abort(int status) const;

 private:
  void adopt(MPI_Comm handle);

  template <class Derived>
  static std::span<double> as_doubles(Eigen::PlainObjectBase<Derived>& values) {
    using S = typename Derived::Scalar;
    static_assert(std::is_same_v<S, double> || is_complex<S>);
    return {reinterpret_cast<double*>(values.data()),
            static_cast<std::size_t>(values.size()) * (is_complex<S> ? 2 : 1)};
  }

  MPI_Comm handle_ = MPI_COMM_SELF;
  int rank_ = 0;
  int size_ = 1;
};

/// Runs `work`, which must not communicate, and returns its result. An InputError on any rank is
/// thrown on all of them, so that none is left waiting. Collective.
template <class Work>
auto all_or_throw(const Comm& comm, Work&& work) {
  using Result = std::invoke_result_t<Work>;
  if constexpr (std::is_void_v<Result>) {
    std::optional<std::string> failure;
    try {
      work();
    } catch (const InputError& error) {
      failure = error.what();
    }
    comm.throw_if_any(failure);
  } else {
    std::optional<Result> result;
    all_or_throw(comm, [&] { result.emplace(work()); });
    return std::move(*result);
  }
}

}  // namespace bayesdyn
