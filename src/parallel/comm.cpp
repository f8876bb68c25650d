#include "bayesdyn/parallel/comm.hpp"

#include <cstdlib>
#include <numeric>
#include <utility>

#include "bayesdyn/parallel/traffic.hpp"
#include "core/as_int.hpp"

namespace bayesdyn {
namespace {

using Logged = TrafficLog::Entry;

// MPI counts are 32-bit, so long arrays go in pieces.
template <class T, class Send>
void in_pieces(std::span<T> values, Send send) {
  constexpr std::size_t piece = std::size_t{1} << 27U;
  for (std::size_t first = 0; first < values.size(); first += piece) {
    send(values.data() + first, static_cast<int>(std::min(piece, values.size() - first)));
  }
}

template <class T>
void reduce(const Comm& comm, std::span<T> values, MPI_Op operation) {
  if (comm.size() == 1) return;
  const Logged logged("reduce", values.size_bytes());
  MPI_Datatype type = std::is_same_v<T, double> ? MPI_DOUBLE : MPI_INT64_T;
  in_pieces(values, [&](T* data, int count) {
    MPI_Allreduce(MPI_IN_PLACE, data, count, type, operation, comm.handle());
  });
}

template <class T>
T reduced(const Comm& comm, T value, MPI_Op operation) {
  reduce(comm, std::span(&value, 1), operation);
  return value;
}

// One matrix column as an MPI datatype, so that counts are of columns rather than entries.
template <class S>
class ColumnType {
 public:
  explicit ColumnType(Index rows) {
    MPI_Type_contiguous(as_int(rows), is_complex<S> ? MPI_C_DOUBLE_COMPLEX : MPI_DOUBLE, &type_);
    MPI_Type_commit(&type_);
  }
  ColumnType(const ColumnType&) = delete;
  ColumnType& operator=(const ColumnType&) = delete;
  ~ColumnType() { MPI_Type_free(&type_); }

  [[nodiscard]] MPI_Datatype get() const { return type_; }

 private:
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
};

struct Extents {
  explicit Extents(const std::vector<Index>& sizes) {
    for (const Index size : sizes) {
      counts.push_back(as_int(size));
      offsets.push_back(as_int(total));
      total += size;
    }
  }

  std::vector<int> counts;
  std::vector<int> offsets;
  Index total = 0;
};

}  // namespace

Comm::Comm(MPI_Comm parent) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(parent, &copy);
  adopt(copy);
}

Comm::Comm(Comm&& other) noexcept
    : handle_(std::exchange(other.handle_, MPI_COMM_SELF)),
      rank_(std::exchange(other.rank_, 0)),
      size_(std::exchange(other.size_, 1)) {}

Comm::~Comm() {
  if (handle_ == MPI_COMM_SELF) return;
  int finalised = 0;
  MPI_Finalized(&finalised);
  if (finalised == 0) MPI_Comm_free(&handle_);
}

void Comm::adopt(MPI_Comm handle) {
  handle_ = handle;
  MPI_Comm_rank(handle_, &rank_);
  MPI_Comm_size(handle_, &size_);
}

Comm Comm::split(int colour) const {
  Comm part;
  if (size_ > 1) {
    const Logged logged("split", 2 * sizeof colour);
    MPI_Comm handle = MPI_COMM_NULL;
    MPI_Comm_split(handle_, colour, rank_, &handle);
    part.adopt(handle);
  }
  return part;
}

void Comm::barrier() const {
  if (size_ == 1) return;
  const Logged logged("reduce", 0);
  MPI_Barrier(handle_);
}

double Comm::sum(double value) const { return reduced(*this, value, MPI_SUM); }
Index Comm::sum(Index value) const { return reduced(*this, value, MPI_SUM); }
double Comm::max(double value) const { return reduced(*this, value, MPI_MAX); }
Index Comm::max(Index value) const { return reduced(*this, value, MPI_MAX); }
void Comm::sum_in_place(std::span<double> values) const { reduce(*this, values, MPI_SUM); }
void Comm::max_in_place(RealVector& values) const { reduce(*this, as_doubles(values), MPI_MAX); }

Index Comm::sum_before(Index value) const {
  if (size_ == 1) return 0;
  const Logged logged("reduce", sizeof value);
  Index through = 0;
  MPI_Scan(&value, &through, 1, MPI_INT64_T, MPI_SUM, handle_);
  return through - value;
}

void Comm::broadcast_bytes(std::span<std::byte> bytes, int root) const {
  if (size_ == 1) return;
  const Logged logged("broadcast", bytes.size());
  in_pieces(bytes,
            [&](std::byte* data, int count) { MPI_Bcast(data, count, MPI_BYTE, root, handle_); });
}

void Comm::broadcast(std::string& text, int root) const {
  std::size_t length = text.size();
  broadcast_bytes(std::as_writable_bytes(std::span(&length, 1)), root);
  text.resize(length);
  broadcast_bytes(std::as_writable_bytes(std::span(text)), root);
}

std::vector<Index> Comm::gather(Index value) const {
  std::vector<Index> values(size_, value);
  if (size_ == 1) return values;
  const Logged logged("gather", sizeof value);
  MPI_Allgather(&value, 1, MPI_INT64_T, values.data(), 1, MPI_INT64_T, handle_);
  return values;
}

template <class S>
Matrix<S> Comm::gather_columns(const Matrix<S>& mine) const {
  if (size_ == 1) return mine;
  const Extents extents(gather(mine.cols()));
  Matrix<S> all(mine.rows(), extents.total);
  if (all.size() == 0) return all;
  const ColumnType<S> column(mine.rows());
  const Logged logged("gather", mine.size() * sizeof(S));
  MPI_Allgatherv(mine.data(), extents.counts[rank_], column.get(), all.data(),
                 extents.counts.data(), extents.offsets.data(), column.get(), handle_);
  return all;
}

template <class S>
Matrix<S> Comm::exchange_columns(const Matrix<S>& mine, const std::vector<Index>& counts) const {
  if (size_ == 1) return mine;
  const Logged logged("exchange", mine.size() * sizeof(S));
  std::vector<Index> incoming(size_);
  MPI_Alltoall(counts.data(), 1, MPI_INT64_T, incoming.data(), 1, MPI_INT64_T, handle_);
  const Extents sent(counts);
  const Extents received(incoming);
  Matrix<S> result(mine.rows(), received.total);
  if (mine.rows() == 0) return result;
  const ColumnType<S> column(mine.rows());
  MPI_Alltoallv(mine.data(), sent.counts.data(), sent.offsets.data(), column.get(), result.data(),
                received.counts.data(), received.offsets.data(), column.get(), handle_);
  return result;
}

template <class S>
Matrix<S> Comm::merge(
    Matrix<S> mine,
    const std::function<Matrix<S>(const Matrix<S>&, const Matrix<S>&)>& combine) const {
  if (size_ == 1) return mine;
  const ColumnType<S> column(mine.rows());
  for (int distance = 1; distance < size_; distance *= 2) {
    if ((rank_ & distance) != 0) {
      const Logged logged("reduce", mine.size() * sizeof(S));
      MPI_Send(mine.data(), as_int(mine.cols()), column.get(), rank_ - distance, 0, handle_);
      break;
    }
    if (rank_ + distance >= size_) continue;
    Matrix<S> theirs;
    {
      const Logged logged("reduce", mine.size() * sizeof(S));
      MPI_Status status;
      int columns = 0;
      MPI_Probe(rank_ + distance, 0, handle_, &status);
      MPI_Get_count(&status, column.get(), &columns);
      theirs.resize(mine.rows(), columns);
      MPI_Recv(theirs.data(), columns, column.get(), rank_ + distance, 0, handle_,
               MPI_STATUS_IGNORE);
    }
    mine = combine(mine, theirs);
  }
  broadcast(mine);
  return mine;
}

void Comm::throw_if_any(const std::optional<std::string>& message) const {
  const Index first = reduced<Index>(*this, message ? rank_ : size_, MPI_MIN);
  if (first == size_) return;
  std::string text = message.value_or("");
  broadcast(text, static_cast<int>(first));
  throw InputError("{}", text);
}

void Comm::abort(int status) const {
  if (size_ > 1) MPI_Abort(handle_, status);
  std::_Exit(status);
}

#define BAYESDYN_INSTANTIATE(S)                                                                 \
  template Matrix<S> Comm::gather_columns(const Matrix<S>&) const;                              \
  template Matrix<S> Comm::exchange_columns(const Matrix<S>&, const std::vector<Index>&) const; \
  template Matrix<S> Comm::merge(                                                               \
      Matrix<S>, const std::function<Matrix<S>(const Matrix<S>&, const Matrix<S>&)>&) const;
BAYESDYN_FOR_EACH_SCALAR(BAYESDYN_INSTANTIATE)
#undef BAYESDYN_INSTANTIATE

}  // namespace bayesdyn
