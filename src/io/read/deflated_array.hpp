#pragma once

#include "io/read/hdf5_array.hpp"

namespace bayesdyn::reading::hdf5 {

/// Decodes a dataset's chunks with libdeflate, which is several times faster than HDF5's own
/// filter. `library_array` reads the same dataset; it is returned unless the filters are deflate,
/// with or without shuffle.
std::shared_ptr<const Array> open_deflated_array(std::shared_ptr<const Handle> dataset,
                                                 const Element& element,
                                                 std::shared_ptr<const Array> library_array);

}  // namespace bayesdyn::reading::hdf5
