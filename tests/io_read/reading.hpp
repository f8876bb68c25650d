#pragma once

#include <fstream>
#include <sstream>

#include "bayesdyn/io/read.hpp"
#include "io/write/netcdf_arrays.hpp"
#include "support/support.hpp"

namespace bayesdyn::test {

using Paths = std::vector<std::string>;
using Numbers = std::vector<double>;

/// Every rank's rows, one after the other, read in blocks of `step`. Collective.
template <class S = double>
std::vector<S> values_in(const Dataset& dataset, Index step = 7) {
  const RowSource<S>& source = *std::get<Snapshots<S>>(dataset.snapshots).source;
  Matrix<S> mine(source.times(), source.rows());
  Matrix<S> buffer;
  for (Index first = 0; first < source.rows(); first += step) {
    const Index count = std::min(step, source.rows() - first);
    mine.middleCols(first, count) = source.read(first, count, buffer);
  }
  const Matrix<S> all = world().gather_columns(mine);
  return {all.data(), all.data() + all.size()};
}

inline Numbers times_in(const Dataset& dataset) {
  const RealVector& times = dataset.timeline().times;
  return {times.data(), times.data() + times.size()};
}

/// Every rank's values of a coordinate. Collective.
inline Numbers gather_coordinate(const Dataset& dataset, const std::string& name) {
  const auto found = std::ranges::find(dataset.layout.coordinates, name, &Coordinate::name);
  if (found == dataset.layout.coordinates.end()) return {};
  const RealMatrix all = world().gather_columns<double>(
      RealMatrix::Map(found->values.data(), 1, std::ssize(found->values)));
  return {all.data(), all.data() + all.size()};
}

/// Equal, with gaps in the same places.
inline bool same(const Numbers& a, const Numbers& b) {
  return std::ranges::equal(a, b,
                            [](double x, double y) { return x == y || (is_gap(x) && is_gap(y)); });
}

/// Files in a scratch folder. All members are collective.
class ReadingTest : public ::testing::Test {
 protected:
  /// Runs `make(path)` on one rank.
  std::string make_file(const std::string& name,
                        const std::function<void(const std::string&)>& make) {
    std::string path = folder_ / name;
    world().barrier();
    if (world().is_root()) make(path);
    world().barrier();
    return path;
  }

  std::string write(const std::string& name, std::string_view bytes) {
    return make_file(
        name, [&](const std::string& path) { std::ofstream(path, std::ios::binary) << bytes; });
  }

  Dataset read(const Paths& paths) const { return read_dataset(world(), paths, options); }

  void expect_refusal(const Paths& paths, const std::string& cause) const {
    EXPECT_THAT(input_error_of([&] { read(paths); }), ::testing::HasSubstr(cause));
  }

  ReadOptions options;

 private:
  ScratchFolder folder_;
};

using netcdf::Type;

// The files that make_files.py wrote with NumPy, SciPy, h5py and netCDF4.
inline std::string sample(const std::string& name) { return SAMPLE_FILES "/" + name; }

inline std::string bytes_of(const std::string& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

inline Numbers counting(Index count, double first = 0) {
  Numbers values(count);
  for (double& value : values) value = first++;
  return values;
}

class ArrayMpi : public ReadingTest {
 protected:
  std::string netcdf_file(const std::string& name, const std::vector<Dimension>& dimensions,
                          const std::function<void(const netcdf::File&)>& fill) {
    return make_file(name, [&](const std::string& path) {
      netcdf::File file = netcdf::File::create(path);
      for (const Dimension& dimension : dimensions)
        file.add_dimension(dimension.name, dimension.size);
      fill(file);
      file.close();
    });
  }

  static netcdf::Variable add(const netcdf::File& file, const std::string& name,
                              const Paths& dimensions, const Numbers& values,
                              Type type = Type::float64) {
    const netcdf::Variable variable = file.add_variable(name, type, dimensions);
    variable.put_all(values.data());
    return variable;
  }
};

class TableMpi : public ReadingTest {
 protected:
  Dataset table(std::string_view text) { return read({write("table.csv", text)}); }
  void refuses(std::string_view text, const std::string& cause) {
    expect_refusal({write("table.csv", text)}, cause);
  }
};

}  // namespace bayesdyn::test
