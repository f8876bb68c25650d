#include "bayesdyn/linalg/masked_product.hpp"

#include <array>
#include <vector>

namespace bayesdyn {
namespace {

// The method of the four Russians: with a table of all sums of a few rows of X, one addition does
// the work of as many multiplications. Columns go a strip at a time, so that tables stay in the
// first cache and sums in registers.
constexpr Index group = 4;
constexpr Index subsets = 1 << group;
constexpr Index strip = 8;
constexpr Index groups_at_once = 16;
using Strip = Eigen::Array<double, strip, 1>;
using Codes = Eigen::Matrix<std::uint8_t, Eigen::Dynamic, Eigen::Dynamic>;

// Column i has, for each group of M's columns, the bits of M's row i. Spare groups are empty.
Codes codes_of(const RealMatrix& ones, bool transposed) {
  const Index rows = transposed ? ones.cols() : ones.rows();
  const Index inner = transposed ? ones.rows() : ones.cols();
  constexpr Index span = group * groups_at_once;
  Codes codes = Codes::Zero((inner + span - 1) / span * groups_at_once, rows);
  const Index whole = inner / group;
  if (transposed) {
    for (Index i = 0; i < rows; ++i) {
      const double* __restrict bits = &ones(0, i);
      std::uint8_t* __restrict code = &codes(0, i);
      for (Index g = 0; g < whole; ++g, bits += group)
        code[g] = static_cast<int>(bits[0] + 2 * bits[1] + 4 * bits[2] + 8 * bits[3]);
    }
  } else {
    Eigen::VectorXi code;
    for (Index g = 0; g < whole; ++g) {
      const auto bits = [&](Index k) { return ones.col(group * g + k); };
      code = (bits(0) + 2 * bits(1) + 4 * bits(2) + 8 * bits(3)).cast<int>();
      codes.row(g) = code.cast<std::uint8_t>();
    }
  }
  for (Index k = group * whole; k < inner; ++k) {
    for (Index i = 0; i < rows; ++i)
      codes(whole, i) |= static_cast<int>(transposed ? ones(k, i) : ones(i, k)) << (k % group);
  }
  return codes;
}

void fill_table(const RealMatrix& x, Index row, Index column, Index width, Strip* table) {
  table[0].setZero();
  for (Index k = 0; k < group; ++k) {
    Strip added = Strip::Zero();
    if (row + k < x.rows() && width == strip) {
      added = x.block<1, strip>(row + k, column).transpose();
    } else if (row + k < x.rows()) {
      for (Index j = 0; j < width; ++j) added[j] = x(row + k, column + j);
    }
    for (Index i = 0; i < (1 << k); ++i) table[(1 << k) + i] = table[i] + added;
  }
}

}  // namespace

void add_masked_product(const RealMatrix& ones, bool transposed, const RealMatrix& x,
                        RealMatrix& sums) {
  // Tables pay only if many rows and columns use them.
  if (sums.rows() < 64 || x.rows() < 32 || x.cols() < 2 * strip) {
    if (transposed) {
      sums.noalias() += ones.transpose() * x;
    } else {
      sums.noalias() += ones * x;
    }
    return;
  }
  const Codes codes = codes_of(ones, transposed);
  std::array<Strip, subsets * groups_at_once> tables;
  std::vector<Strip> totals(sums.rows());
  for (Index column = 0; column < x.cols(); column += strip) {
    const Index width = std::min(strip, x.cols() - column);
    std::fill(totals.begin(), totals.end(), Strip::Zero());
    for (Index first = 0; first < codes.rows(); first += groups_at_once) {
      // An even number of groups, for two chains of additions.
      const Index count =
          std::min(groups_at_once, (x.rows() - group * first + 2 * group - 1) / (2 * group) * 2);
      for (Index g = 0; g < count; ++g)
        fill_table(x, group * (first + g), column, width, &tables[subsets * g]);
      for (Index i = 0; i < sums.rows(); ++i) {
        const std::uint8_t* code = &codes(first, i);
        Strip even = totals[i];
        Strip odd = Strip::Zero();
        for (Index g = 0; g < count; g += 2) {
          even += tables[subsets * g + code[g]];
          odd += tables[subsets * (g + 1) + code[g + 1]];
        }
        totals[i] = even + odd;
      }
    }
    for (Index j = 0; j < width; ++j) {
      for (Index i = 0; i < sums.rows(); ++i) sums(i, column + j) += totals[i][j];
    }
  }
}

}  // namespace bayesdyn
