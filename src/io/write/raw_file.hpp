#pragma once

#include <span>

#include "bayesdyn/io/output_file.hpp"

namespace bayesdyn {

/// An output's temporary file, in which each rank writes its own byte ranges. Nothing here
/// communicates; failures are InputErrors on the calling rank.
class RawFile {
 public:
  /// Creates the file if need be.
  explicit RawFile(const OutputFile& output);
  /// For a file that all ranks of `writers` write. On NFS, a client writes back whole cached pages,
  /// over bytes that another node wrote into the same page, so the cache is bypassed there.
  RawFile(const OutputFile& output, const Comm& writers);
  RawFile(const RawFile&) = delete;
  RawFile& operator=(const RawFile&) = delete;
  ~RawFile();

  void write(Index offset, std::span<const std::byte> bytes) const;
  template <class T>
  void write(Index offset, const T* values, Index count) const {
    write(offset, std::as_bytes(std::span(values, count)));
  }
  /// Unlike the destructor, reports a failed write.
  void close();

 private:
  [[noreturn]] void fail() const;

  const OutputFile& output_;
  int descriptor_;
};

}  // namespace bayesdyn
