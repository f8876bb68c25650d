#include "io/result/modes.hpp"

#include <set>

#include "io/write/netcdf_arrays.hpp"

namespace bayesdyn {

std::set<std::string> mode_names() {
  std::set<std::string> names{"mode", "mode_kind", "layout", "trajectory", "snapshot"};
  for (const char* quantity : {"frequency", "growth", "damping_ratio", "amplitude"}) {
    for (const char* suffix : {"", "_sd", "_lower", "_upper"}) {
      names.insert(std::string(quantity) + suffix);
    }
  }
  return names;
}

void put_mode_kinds(const netcdf::Group& root, const ModeSet& modes, const std::string& dimension) {
  const Dimension mode{dimension, modes.modes()};
  netcdf::put_counter(root, mode, 1);
  const netcdf::Variable kinds = netcdf::put_array(
      root, dimension + "_kind", {mode}, reinterpret_cast<const signed char*>(modes.kinds.data()));
  kinds.set("flag_values", {0, 1, 2, 3}, netcdf::Type::int8);
  kinds.set("flag_meanings", "pair real alternating complex");
}

ModeSet get_mode_set(const netcdf::Group& root, const netcdf::Group& model,
                     const std::string& dimension) {
  ModeSet modes{{}, netcdf::required_count(model, "offset") != 0};
  if (root.dimension(dimension) == 0) return modes;
  for (const Index kind : root.variable(dimension + "_kind").get_all<Index>()) {
    if (kind < 0 || kind > static_cast<Index>(ModeKind::complex)) {
      throw InputError("{} is no kind of mode", kind);
    }
    modes.kinds.push_back(static_cast<ModeKind>(kind));
  }
  return modes;
}

template <class S>
void add_mode_maps(GridFile& file, const ModeSet& modes, Index trajectories,
                   const ComplexMatrix& mean, const RealMatrix* sd) {
  // Some matrix rows, with the series of each of `count` data rows stacked in one column.
  const auto part = [trajectories]<class T>(const Matrix<T>& values, Index top, Index height,
                                            Index first, Index count) {
    Matrix<T> block = values.block(top, first * trajectories, height, count * trajectories);
    block.resize(height * trajectories, count);
    return block;
  };
  const Index listed = modes.modes();

  std::vector<Field> fields{{"mode_real", "real part of the mode at the first time"},
                            {"mode_imag", "imaginary part of the mode at the first time"},
                            {"mode_amplitude", "magnitude of the mode at the first time"}};
  if (sd != nullptr) fields.push_back({"mode_sd", "posterior standard deviation of the mode"});
  file.add_maps<double>(fields, file.by_trajectory({{"mode", listed}}),
                        [=, &mean](Index first, Index count) {
                          const ComplexMatrix block = part(mean, 0, listed, first, count);
                          std::vector<RealMatrix> maps(3);
                          maps[0] = block.real();
                          maps[1] = block.imag();
                          maps[2] = (maps[0].cwiseAbs2() + maps[1].cwiseAbs2()).cwiseSqrt();
                          if (sd != nullptr) maps.push_back(part(*sd, 0, listed, first, count));
                          return maps;
                        });
  if (!modes.offset) return;

  file.add_maps<S>({{"offset", "steady offset"}}, file.by_trajectory({}),
                   [=, &mean](Index first, Index count) {
                     if constexpr (is_complex<S>) {
                       return std::vector{part(mean, listed, 1, first, count)};
                     } else {
                       return std::vector{RealMatrix(part(mean, listed, 1, first, count).real())};
                     }
                   });
  if (sd == nullptr) return;
  file.add_maps<double>(
      {{"offset_sd", "posterior standard deviation of the offset"}}, file.by_trajectory({}),
      [=](Index first, Index count) { return std::vector{part(*sd, listed, 1, first, count)}; });
}

#define BAYESDYN_INSTANTIATE(S)                                                          \
  template void add_mode_maps<S>(GridFile&, const ModeSet&, Index, const ComplexMatrix&, \
                                 const RealMatrix*);
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
