#include "io/read/real_part.hpp"

namespace bayesdyn::reading {
namespace {

class RealPartRows final : public RowSource<double> {
 public:
  explicit RealPartRows(std::shared_ptr<const RowSource<Complex>> source)
      : source_(std::move(source)) {}

  [[nodiscard]] Index rows() const override { return source_->rows(); }
  [[nodiscard]] Index times() const override { return source_->times(); }
  [[nodiscard]] Index block_rows() const override { return source_->block_rows(); }
  MatrixView<double> read(Index first, Index count, RealMatrix& buffer) const override {
    buffer = source_->read(first, count, complex_buffer_).real();
    return buffer;
  }

 private:
  std::shared_ptr<const RowSource<Complex>> source_;
  mutable ComplexMatrix complex_buffer_;
};

bool has_imaginary_part(const RowSource<Complex>& source) {
  ComplexMatrix buffer;
  for (Index first = 0; first < source.rows(); first += source.block_rows()) {
    const Index count = std::min(source.block_rows(), source.rows() - first);
    if ((source.read(first, count, buffer).imag().array().abs() > 0).any()) return true;
  }
  return false;
}

}  // namespace

void drop_zero_imaginary_parts(const Comm& comm, Dataset& dataset) {
  auto* data = std::get_if<Snapshots<Complex>>(&dataset.snapshots);
  if (data == nullptr ||
      comm.any(all_or_throw(comm, [&] { return has_imaginary_part(*data->source); })))
    return;
  dataset.snapshots = Snapshots<double>{std::make_shared<RealPartRows>(data->source), data->range,
                                        std::move(data->timeline), std::move(data->weights)};
  dataset.notes.emplace_back("every imaginary part is zero, so the data are taken as real");
}

}  // namespace bayesdyn::reading
