#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <optional>
#include <string>

#include "bayesdyn/parallel/comm.hpp"

namespace bayesdyn::test {

/// All ranks of this test run. Suites whose names end in Mpi run on 1, 2 and 3 of them; avoid
/// ASSERT_* there, since a rank that returns early strands the others.
const Comm& world();

/// A file of the folder that BAYESDYN_DATA names, or nothing: the test then skips itself.
std::optional<std::filesystem::path> reference_file(const std::string& name);

/// The message of the InputError that `work` throws, or "" if it throws none.
std::string input_error_of(const std::function<void()>& work);

/// A fresh folder that all ranks share, removed on destruction. Collective.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

/// ‖actual − expected‖ / ‖expected‖, or infinity if the shapes differ.
template <class S>
double relative_error(const Matrix<S>& actual, const Matrix<S>& expected) {
  if (actual.rows() != expected.rows() || actual.cols() != expected.cols()) return infinity;
  return (actual - expected).norm() / expected.norm();
}

using Scalars = ::testing::Types<double, Complex>;

}  // namespace bayesdyn::test
