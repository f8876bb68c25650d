#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "bayesdyn/parallel/comm.hpp"

namespace bayesdyn {

/// A file that appears whole or not at all: it is written under a temporary name in the same folder
/// and then renamed. Nothing exists on disk until writing starts.
class OutputFile {
 public:
  /// Throws InputError unless `name` can be written and is none of `inputs`. Collective.
  OutputFile(const Comm& comm, std::string name, const std::vector<std::string>& inputs = {});
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// As the user gave it.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// In lower case, with the dot.
  [[nodiscard]] std::string extension() const;
  [[nodiscard]] const std::string& temporary() const { return temporary_; }

  /// Throws InputError if the disk has less room. Collective.
  void require_space(double bytes) const;
  /// Gives the file its name, once all ranks have closed it. Collective.
  void commit() const;
  /// Writes the first rank's text and commits it. Collective.
  void write_text(std::string_view text) const;

  /// Removes the temporary files of this process. Safe in a signal handler.
  static void remove_unfinished() noexcept;

 private:
  const Comm& comm_;
  std::string name_;
  std::filesystem::path target_;
  std::string temporary_;
};

}  // namespace bayesdyn
