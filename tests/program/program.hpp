#pragma once

#include <nlohmann/json.hpp>

#include "bayesdyn/io/dataset.hpp"
#include "support/support.hpp"

namespace bayesdyn::test {

struct Outcome {
  int status;
  std::string out;
  std::string err;
};

/// A netCDF variable.
struct Array {
  std::vector<std::string> axes;
  std::vector<Index> shape;
  RealVector values;  ///< In C order.
};

/// Runs the built program in a scratch folder, to which all file names are relative.
class Program : public ::testing::Test {
 protected:
  /// `arguments` go through the shell, after the shell commands `before`.
  [[nodiscard]] Outcome run(const std::string& arguments, int ranks = 1,
                            const std::string& before = "") const;
  /// What a run prints under --json. Throws, which fails the test, unless its status is 0.
  nlohmann::json succeed(const std::string& arguments, int ranks = 1) const;
  /// Expects status 2, one message that holds `cause`, and no change to any file.
  void expect_refusal(const std::string& arguments, const std::string& cause, int ranks = 1,
                      const std::string& before = "") const;

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ / name; }
  [[nodiscard]] std::string text(const std::string& name) const;
  void put(const std::string& name, const std::string& contents) const;
  /// Writes times × rows in any format that the program writes.
  void save(const std::string& name, const Layout& layout, const Timeline& timeline,
            const RealMatrix& values) const;
  /// `variable` may be "group/name".
  [[nodiscard]] Array array(const std::string& name, const std::string& variable) const;
  /// Any real input, as times × rows. The name may be "FILE:VARIABLE".
  [[nodiscard]] RealMatrix values(const std::string& name) const;
  [[nodiscard]] Dataset dataset(const std::string& name) const;

 private:
  ScratchFolder folder_;
  ScratchFolder logs_;
};

/// The largest difference, or infinity if the shapes or the gaps differ.
double distance(const RealMatrix& actual, const RealMatrix& expected);

}  // namespace bayesdyn::test
