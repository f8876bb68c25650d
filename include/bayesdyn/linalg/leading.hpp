#pragma once

#include "bayesdyn/parallel/comm.hpp"

namespace bayesdyn {

/// A `Spectrum` with more columns than this may have only its strong ones in order, at most
/// `most_leading_columns`. The rest are then some factor of what those leave out, and may outnumber
/// the rows.
inline constexpr Index most_ordered_columns = 1500;
inline constexpr Index most_leading_columns = 320;

/// Returns A K, which spans A's strong singular vectors, and leaves A − A K Kᴴ in `mine`, this
/// rank's columns of A. Together they are a factor of A Aᴴ.
///
/// K is an orthonormal block Krylov basis of AᴴA. It has `least` columns or more, and grows until
/// the singular values above those of noise in `series` series have settled: ones a tenth above
/// come out to about four digits, and stronger ones to more. Collective: O(rows · cols) flops,
/// where a whole decomposition is cubic.
template <class S>
Matrix<S> take_leading(const Comm& comm, Matrix<S>& mine, Index series, Index least = 0);

}  // namespace bayesdyn
