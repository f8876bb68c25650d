#pragma once

#include "bayesdyn/io/result.hpp"
#include "io/netcdf.hpp"

namespace bayesdyn {

void put_result_header(const netcdf::Group& root, const ResultHeader& header);

/// Runs `read`, and puts the file's name before the message of any InputError.
template <class Read>
auto reading_result(const std::string& path, Read&& read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw InputError("the result {} is damaged: {}", path, error.what());
  }
}

}  // namespace bayesdyn
