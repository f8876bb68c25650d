#pragma once

#include <memory>

#include "bayesdyn/dmd/fit.hpp"
#include "bayesdyn/dmd/point_estimate.hpp"
#include "bayesdyn/io/dataset.hpp"
#include "bayesdyn/io/output_file.hpp"
#include "bayesdyn/io/result.hpp"
#include "bayesdyn/vmf/factorise.hpp"

/// The result files of `fit`, `dmd` and `vmf`, which docs/results.md describes. The writers are
/// collective: each rank writes its own rows.
namespace bayesdyn {

/// Where a result goes, and what it was computed from.
template <class S>
struct ResultContext {
  const Comm& comm;
  const OutputFile& output;
  ResultHeader header;
  const Layout& layout;
  const Snapshots<S>& data;
};

/// Also keeps the data of a few rows for the report: `wanted`, or else all rows of a small table,
/// or the peaks of the leading modes and an even spread.
template <class S>
void write_fit(const ResultContext<S>& context, const Fit<S>& fit,
               const std::vector<Index>& wanted = {});

template <class S>
void write_point_estimate(const ResultContext<S>& context, const DmdEstimate& estimate);

template <class S>
void write_factorisation(const ResultContext<S>& context, const Factorisation<S>& factors);

template <class S>
struct KeptRows {
  std::vector<Index> rows;
  Matrix<S> values;  ///< Times × rows.
};

/// A result of `fit`, open on this rank alone. Nothing here communicates, so any number of ranks
/// can read any rows. S must be Complex if `is_complex()`, and otherwise double.
class FitFile {
 public:
  explicit FitFile(std::string path);
  FitFile(FitFile&& other) noexcept;
  ~FitFile();

  [[nodiscard]] bool is_complex() const;
  /// With share `part` of `parts` of the coordinates' values.
  [[nodiscard]] Layout layout(Index part = 0, Index parts = 1) const;
  [[nodiscard]] Draws draws() const;
  /// A mode's amplitudes in the first trajectory, on some cells of one quantity.
  [[nodiscard]] ComplexVector mode(Index mode, Index quantity, Index first, Index count) const;

  template <class S>
  [[nodiscard]] SharedPosterior<S> shared() const;
  template <class S>
  [[nodiscard]] RowPosterior<S> rows(Index first, Index count) const;
  template <class S>
  [[nodiscard]] KeptRows<S> kept_rows() const;
  /// Those of rows [first, first + count).
  [[nodiscard]] std::vector<OutlierPosition> read_outliers(Index first, Index count) const;

 private:
  struct State;
  std::unique_ptr<const State> state_;
};

}  // namespace bayesdyn
