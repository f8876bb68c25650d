#include <bit>
#include <cstring>

#include "io/read/formats.hpp"
#include "io/read/raw_array.hpp"
#include "io/read/readers.hpp"

namespace bayesdyn::reading {
namespace {

template <class S>
class MatrixBytes final : public Bytes {
 public:
  MatrixBytes(std::string name, const RowSource<S>& source) : name_(std::move(name)) {
    Matrix<S> buffer;
    values_ = source.read(0, source.rows(), buffer);
  }

  [[nodiscard]] const std::string& name() const override { return name_; }
  [[nodiscard]] Index size() const override { return values_.size() * Index{sizeof(S)}; }
  void read(Index offset, Index count, void* bytes) const override {
    std::memcpy(bytes, reinterpret_cast<const char*>(values_.data()) + offset, count);
  }

 private:
  std::string name_;
  Matrix<S> values_;
};

template <class S>
Variable make_variable(const std::string& path, const Snapshots<S>& table) {
  Variable variable;
  variable.name = "data";
  variable.reversed = true;
  variable.element = {.complex = is_complex<S>,
                      .big_endian = std::endian::native == std::endian::big};
  if (table.timeline.size() > 1) variable.dimensions.push_back({"", table.timeline.size()});
  if (table.range.total > 1) variable.dimensions.push_back({"", table.range.total});
  variable.open = [bytes = std::make_shared<MatrixBytes<S>>(path, *table.source),
                   element = variable.element, shape = variable.stored_shape()] {
    return make_raw_array(bytes, 0, element, shape);
  };
  return variable;
}

}  // namespace

std::vector<Variable> text_variables(const std::string& path, const ReadOptions& options) {
  ReadOptions plain;
  plain.time_axis = "none";
  plain.columns = options.columns;
  plain.drop_columns = options.drop_columns;
  plain.decimal_mark = options.decimal_mark;
  plain.missing_tokens = options.missing_tokens;
  plain.guess_missing = false;
  return {std::visit([&](const auto& table) { return make_variable(path, table); },
                     read_tables(Comm(), {path}, plain).snapshots)};
}

}  // namespace bayesdyn::reading
