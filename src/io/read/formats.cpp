#include "io/read/formats.hpp"

#include <array>

#include "io/read/conventions.hpp"
#include "io/read/ragged.hpp"
#include "io/words.hpp"

namespace bayesdyn::reading {
namespace {

using namespace std::string_view_literals;

// The signature comes first, or after a user's block of 512, 1024, ... bytes.
bool is_hdf5(const Bytes& file) {
  for (Index offset = 0; offset < file.size(); offset = std::max<Index>(2 * offset, 512)) {
    if (file.read_up_to(offset, 8) == "\x89HDF\r\n\x1a\n") return true;
  }
  return false;
}

void refuse_known_formats(const Bytes& file, std::string_view head) {
  using Entry = std::pair<std::string_view, std::string_view>;
  constexpr auto known =
      std::to_array<Entry>({{"\x1f\x8b", "gzip; decompress it first"},
                            {"\xfd"
                             "7zXZ",
                             "xz; decompress it first"},
                            {"\x28\xb5\x2f\xfd", "Zstandard; decompress it first"},
                            {"BZh9", "bzip2; decompress it first"},
                            {"\xd0\xcf\x11\xe0", "an Excel workbook; save it as CSV"},
                            {"\x0e\3\x13\1", "HDF4; convert it to netCDF or HDF5"},
                            {"GRIB", "GRIB; convert it to netCDF"},
                            {"PAR1", "Parquet; save it as CSV"},
                            {"ARROW1", "Arrow; save it as CSV"},
                            {"TDSm", "TDMS; save it as CSV or HDF5"},
                            {"RIFF", "RIFF, such as WAV; save it as .npy"},
                            {"SIMPLE  =", "FITS; save it as .npy"},
                            {"II*\0"sv, "TIFF; convert it to netCDF"},
                            {"MM\0*"sv, "TIFF; convert it to netCDF"},
                            {"\x89PNG", "PNG; save its pixels as .npy"},
                            {"#!TDV", "binary Tecplot; save it as VTK XML"},
                            {"# vtk DataFile", "legacy VTK; save it as VTK XML, such as .vtu"},
                            {"$MeshFormat", "Gmsh; save it as VTK XML"}});
  const auto make_error = [&](std::string_view advice) {
    return InputError("{} has a format that is not supported: {}", file.name(), advice);
  };
  for (const auto& [signature, advice] : known) {
    if (head.starts_with(signature)) throw make_error(advice);
  }
  if (head.contains("\nFoamFile") || head.starts_with("FoamFile"))
    throw make_error("an OpenFOAM field; convert its case with foamToVTK");
  if (head.contains("<Xdmf")) throw make_error("XDMF; name the HDF5 file that it describes");
  if (head.starts_with("<?xml") || lower_case(head).contains("<html"))
    throw make_error("XML or HTML other than VTK XML");
  const std::size_t second = head.find_first_not_of(" \t\r\n", 1);
  if (head.starts_with('{') && second != std::string_view::npos && head[second] == '"')
    throw make_error("JSON; save it as CSV");
}

class Pairs final : public Array {
 public:
  explicit Pairs(std::shared_ptr<const Array> parts) : parts_(std::move(parts)) {}

  [[nodiscard]] Access access() const override {
    Access access = parts_->access();
    if (!access.chunks.empty()) access.chunks.pop_back();
    return access;
  }
  void read(const Hyperslab& box, double* values) const override {
    parts_->read(box.with_axis(std::ssize(box.start), 0, 2), values);
  }

 private:
  std::shared_ptr<const Array> parts_;
};

// netCDF has no complex type, so a last dimension of length 2 often stands for one.
void join_complex_parts(Variable& variable) {
  if (variable.axes() < 2 || variable.element.complex || variable.reversed) return;
  const Dimension& last = variable.dimensions.back();
  const std::string name = lower_case(last.name);
  if (last.size != 2 || !(name.ends_with("complex") || is_one_of(name, {"ri", "reim", "re_im"})))
    return;
  variable.dimensions.pop_back();
  variable.element.complex = true;
  if (variable.record_axis == variable.axes()) variable.record_axis.reset();
  variable.open = [parts = std::move(variable.open)] { return std::make_shared<Pairs>(parts()); };
}

}  // namespace

Format detect_format(const Bytes& file) {
  const std::string head = file.read_up_to(0, 2048);
  if (head.empty()) throw InputError("{} is empty", file.name());
  if (head.starts_with("\x93NUMPY")) return Format::npy;
  if (is_one_of(head.substr(0, 4), {"CDF\1", "CDF\2", "CDF\5"})) return Format::netcdf3;
  if (head.size() >= 128 && is_one_of(head.substr(124, 4), {"\0\1IM"sv, "\1\0MI"sv})) {
    return Format::matlab5;
  }
  if (is_hdf5(file)) return Format::hdf5;
  if (head.starts_with("PK\3\4")) return Format::npz;
  if (head.contains("<VTKFile")) return Format::vtk;
  const std::string extension = lower_case(std::filesystem::path(file.name()).extension().string());
  if (is_one_of(extension, {".npy", ".npz", ".nc", ".nc4", ".h5", ".hdf5", ".mat", ".vtu", ".vti",
                            ".vts", ".pvd"})) {
    throw InputError("{} does not begin as a {} file does; it is damaged or of another format{}",
                     file.name(), extension,
                     extension == ".mat" ? " (save it with -v7 or -v7.3)" : "");
  }
  refuse_known_formats(file, head);
  return Format::text;
}

Catalog read_catalog(const std::string& path, const ReadOptions& options) {
  const auto file = std::make_shared<const LocalFile>(path);
  Catalog catalog{path};
  switch (detect_format(*file)) {
    case Format::text:
      catalog.variables = text_variables(path, options);
      break;
    case Format::npy:
      catalog.variables = {read_npy_variable(file)};
      break;
    case Format::matlab5:
      catalog.variables = read_matlab5_variables(file);
      break;
    case Format::npz:
      catalog = read_npz_catalog(path);
      break;
    case Format::netcdf3:
      catalog = read_netcdf3_catalog(file);
      break;
    case Format::hdf5:
      catalog = read_hdf5_catalog(file);
      break;
    case Format::vtk:
      catalog = read_vtk_catalog(path);
      break;
  }
  for (Variable& variable : catalog.variables) join_complex_parts(variable);
  convert_text_dates(catalog);
  align_station_series(catalog);
  return catalog;
}

}  // namespace bayesdyn::reading
