#include <bit>

#include "bayesdyn/io/write.hpp"
#include "io/write/grid_file.hpp"
#include "io/write/row_arrays.hpp"
#include "io/write/table.hpp"
#include "io/write/vtk_series.hpp"

namespace bayesdyn {
namespace {

// A table is turned from rows to lines in memory.
constexpr double max_table_numbers = 2e8;

// Version 1.0 of the format: a magic string, a 16-bit length, and a padded Python dictionary.
std::string make_npy_header(const Grid& grid, Index stack_count, Index times, bool complex) {
  std::vector<Index> shape;
  shape.reserve(grid.dimensions.size() + 2);
  for (const Dimension& dimension : grid.dimensions) shape.push_back(dimension.size);
  shape.insert(shape.begin() + grid.time_position, times);
  if (stack_count > 1) shape.insert(shape.begin(), stack_count);

  std::string text =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': (",
                  std::endian::native == std::endian::little ? '<' : '>', complex ? "c16" : "f8");
  for (const Index size : shape) text += fmt::format("{}, ", size);
  text += "), }";
  constexpr std::size_t preamble = 10;
  text.append(63 - (preamble + text.size()) % 64, ' ').push_back('\n');
  return fmt::format("\x93NUMPY\x01{}{}{}{}", '\0', static_cast<char>(text.size() % 256),
                     static_cast<char>(text.size() / 256), text);
}

template <class S>
void write_npy(const Comm& comm, const std::deque<OutputFile>& outputs, const Layout& layout,
               Index times, RowRange range, const RowBlocks<S>& blocks, const Progress& progress) {
  // Quantities on different grids have no common shape.
  Grid grid = layout.get_grid(0);
  if (!layout.grids.empty()) grid = {{Dimension{"row", layout.rows()}}, 1};
  const std::string header =
      make_npy_header(grid, layout.rows() / grid.get_cell_count(), times, is_complex<S>);
  std::deque<RawFile> files;
  std::vector<ArrayLocation> arrays;
  all_or_throw(comm, [&] {
    for (const OutputFile& output : outputs) {
      arrays.push_back({&files.emplace_back(output, comm), std::ssize(header)});
      if (comm.is_root()) files.back().write(0, header.data(), std::ssize(header));
    }
  });
  write_rows(comm, arrays, make_row_order(grid, times), range, blocks, progress);
  all_or_throw(comm, [&] {
    for (RawFile& file : files) file.close();
  });
}

}  // namespace

SeriesOutput::SeriesOutput(const Comm& comm, const std::string& name, std::vector<Field> fields,
                           const std::vector<std::string>& inputs)
    : comm_(comm), fields_(std::move(fields)), inputs_(inputs) {
  const std::string extension = files_.emplace_back(comm, name, inputs).extension();
  if (extension == ".csv") {
    format_ = Format::csv;
  } else if (extension == ".pvd") {
    format_ = Format::pvd;
  } else if (extension == ".npy") {
    format_ = Format::npy;
    const std::size_t stem = name.size() - extension.size();
    for (std::size_t f = 1; f < fields_.size(); ++f) {
      files_.emplace_back(comm, std::string(name).insert(stem, "_" + fields_[f].name), inputs);
    }
  } else if (extension != ".nc" && extension != ".nc4") {
    throw InputError("cannot tell the format of {}: end its name in .nc, .csv, .npy or .pvd", name);
  }
}

std::vector<std::string> SeriesOutput::names() const {
  std::vector<std::string> names;
  names.reserve(files_.size());
  for (const OutputFile& file : files_) names.push_back(file.name());
  return names;
}

void SeriesOutput::require_space(Index rows, Index times, bool complex) const {
  const double numbers = (complex ? 2.0 : 1.0) * rows * times * std::ssize(fields_);
  if (format_ == Format::csv && numbers > max_table_numbers) {
    throw InputError("{} would hold {:.3g} numbers, and a table takes {:g}: write .nc or .npy",
                     files_.front().name(), numbers, max_table_numbers);
  }
  files_.front().require_space(numbers * sizeof(double));
}

template <class S>
void SeriesOutput::write(const Layout& layout, const Timeline& timeline, RowRange range,
                         const RowBlocks<S>& blocks, const std::vector<Attribute>& attributes,
                         const Progress& progress) const {
  require_space(range.total, timeline.size(), is_complex<S>);
  if (format_ == Format::npy) {
    write_npy(comm_, files_, layout, timeline.size(), range, blocks, progress);
  } else if (format_ == Format::pvd) {
    write_vtk_series(comm_, files_.front(), inputs_, fields_, layout, timeline, range, blocks,
                     progress);
  } else if (format_ == Format::csv) {
    write_table(comm_, files_.front(), fields_, layout, timeline, range, blocks, progress);
  } else {
    GridFile file(comm_, layout, timeline, range);
    file.add_series(fields_, blocks);
    const auto describe = [&](const netcdf::Group& root) {
      for (const Attribute& attribute : attributes) root.set(attribute);
    };
    file.write(files_.front(), describe, progress);
  }
  for (const OutputFile& file : files_) file.commit();
}

#define BAYESDYN_INSTANTIATE(S)                                                            \
  template void SeriesOutput::write<S>(const Layout&, const Timeline&, RowRange,           \
                                       const RowBlocks<S>&, const std::vector<Attribute>&, \
                                       const Progress&) const;
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
