#include "io/result/mesh_group.hpp"

#include "io/write/netcdf_arrays.hpp"

namespace bayesdyn {
namespace {

struct MeshMember {
  std::string name;
  std::vector<Index> Mesh::* values;
};

std::vector<MeshMember> list_index_members() {
  return {{"shape", &Mesh::shape},         {"connectivity", &Mesh::connectivity},
          {"cell_ends", &Mesh::cell_ends}, {"cell_types", &Mesh::cell_types},
          {"faces", &Mesh::faces},         {"face_ends", &Mesh::face_ends}};
}

}  // namespace

void put_mesh(const netcdf::Group& group, const Mesh& mesh) {
  netcdf::put_array(group, "points",
                    {{"mesh_point", std::ssize(mesh.points) / 3}, {"mesh_axis", 3}},
                    mesh.points.data());
  for (const auto& [name, member] : list_index_members()) {
    const std::vector<Index>& values = mesh.*member;
    if (!values.empty())
      netcdf::put_array(group, name, {{name + "_entry", std::ssize(values)}}, values.data());
  }
}

Mesh get_mesh(const netcdf::Group& group) {
  Mesh mesh;
  mesh.points = group.variable("points").get_all<double>();
  for (const auto& [name, member] : list_index_members()) {
    if (const auto variable = group.find_variable(name)) mesh.*member = variable->get_all<Index>();
  }
  if (!mesh.shape.empty() && (mesh.shape.size() != 3 || std::ranges::min(mesh.shape) < 1 ||
                              3 * Hyperslab::whole(mesh.shape).size() != std::ssize(mesh.points))) {
    throw InputError("the variable layout/mesh/shape does not match the {} points",
                     mesh.points.size() / 3);
  }
  return mesh;
}

}  // namespace bayesdyn
