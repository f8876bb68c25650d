#pragma once

#include <array>
#include <filesystem>
#include <string>

#include "bayesdyn/core/types.hpp"

namespace bayesdyn {

/// The canonical path of an existing regular file. Throws InputError for anything else, so that no
/// library is handed a URL, a device or a pipe.
std::filesystem::path local_path(const std::string& path);

/// A run of bytes that can be read at any offset. Failures are InputErrors.
class Bytes {
 public:
  Bytes() = default;
  Bytes(const Bytes&) = delete;
  Bytes& operator=(const Bytes&) = delete;
  virtual ~Bytes() = default;

  /// The file that they come from, for messages.
  [[nodiscard]] virtual const std::string& name() const = 0;
  [[nodiscard]] virtual Index size() const = 0;
  /// Whether going back means starting again.
  [[nodiscard]] virtual bool is_sequential() const { return false; }

  /// Exactly `count` bytes.
  virtual void read(Index offset, Index count, void* bytes) const = 0;
  /// `count` bytes, or as many as remain.
  [[nodiscard]] std::string read_up_to(Index offset, Index count) const;
};

class MemoryBytes final : public Bytes {
 public:
  MemoryBytes(std::string name, std::string bytes)
      : name_(std::move(name)), bytes_(std::move(bytes)) {}

  [[nodiscard]] const std::string& name() const override { return name_; }
  [[nodiscard]] Index size() const override { return std::ssize(bytes_); }
  void read(Index offset, Index count, void* bytes) const override;

 private:
  std::string name_;
  std::string bytes_;
};

/// A file's size and modification time, which show whether it has been written to since.
class FileVersion {
 public:
  explicit FileVersion(std::string path) : path_(std::move(path)), status_(read_status()) {}

  /// Throws InputError if the file has changed or no longer exists.
  void require_unchanged() const;

 private:
  [[nodiscard]] std::array<Index, 3> read_status() const;

  std::string path_;
  std::array<Index, 3> status_;
};

/// A local regular file, open for reading.
class LocalFile final : public Bytes {
 public:
  explicit LocalFile(std::string path);
  ~LocalFile() override;

  [[nodiscard]] const std::string& name() const override { return name_; }
  [[nodiscard]] Index size() const override { return size_; }
  void read(Index offset, Index count, void* bytes) const override;

 private:
  std::string name_;
  int descriptor_;
  Index size_ = 0;
};

}  // namespace bayesdyn
