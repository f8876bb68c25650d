#include "bayesdyn/io/checkpoint_file.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>

#include "bayesdyn/core/archive.hpp"
#include "bayesdyn/core/error.hpp"
#include "bayesdyn/core/version.hpp"
#include "bayesdyn/io/fingerprint.hpp"

namespace bayesdyn {
namespace {

constexpr std::string_view checkpoint_signature = "bayesdyn checkpoint\n";
// Raise it whenever the variables of any phase change.
constexpr std::uint32_t checkpoint_format = 2;

// Up to `max_count` of the file's first bytes.
std::string leading_bytes(const std::string& name, std::uintmax_t max_count) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(name, error);
  std::string bytes(error ? 0 : std::min(size, max_count), '\0');
  if (!std::ifstream(name, std::ios::binary).read(bytes.data(), std::ssize(bytes)) || error) {
    throw InputError("cannot read the checkpoint {}: {}", name,
                     error ? error.message() : std::strerror(errno));
  }
  return bytes;
}

// Returns 0, or the number of the error.
int write_to_disk(const std::string& name, std::initializer_list<std::string_view> parts) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(name.c_str(), "wbx"),
                                                             std::fclose);
  if (!file) return errno;
  for (const std::string_view part : parts) {
    if (std::fwrite(part.data(), 1, part.size(), file.get()) < part.size()) return errno;
  }
  return std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0 ? 0 : errno;
}

}  // namespace

CheckpointFile::CheckpointFile(std::string name) : name_(std::move(name)) {
  std::error_code error;
  target_ = std::filesystem::weakly_canonical(name_, error);
  if (error) throw InputError("cannot write {}: {}", name_, error.message());
  temporary_ = target_ + ".partial";
  if (exists() &&
      !checkpoint_signature.starts_with(leading_bytes(name_, checkpoint_signature.size()))) {
    throw InputError(
        "{} is damaged or is not a checkpoint; remove it, or name another --checkpoint", name_);
  }
}

bool CheckpointFile::exists() const { return access(target_.c_str(), F_OK) == 0; }

std::optional<SavedRun> CheckpointFile::read() const {
  const std::string bytes = leading_bytes(name_, UINTMAX_MAX);
  const auto refusal = [&](std::string_view reason) {
    return InputError("the checkpoint {} {}; leave out --resume to start afresh", name_, reason);
  };
  std::uint32_t format = 0;
  std::uint64_t checksum = 0;
  const std::size_t header = checkpoint_signature.size() + sizeof format + sizeof checksum;
  if (bytes.size() < header) throw refusal("is damaged: it ends early");
  Archive(std::string_view(bytes).substr(checkpoint_signature.size()))(format, checksum);
  const std::string_view body = std::string_view(bytes).substr(header);
  if (compute_hash(body, format) != checksum) throw refusal("is damaged: its checksum is wrong");
  if (format < checkpoint_format) return {};
  if (format > checkpoint_format) {
    throw refusal(fmt::format("has format {}, and this is format {}", format, checkpoint_format));
  }
  std::string writer;
  SavedRun run;
  Archive archive(body);
  archive(writer, run);
  return run;
}

void CheckpointFile::write(SavedRun& run) const {
  std::string writer(version());
  const std::string body = archived(writer, run);
  std::uint32_t format = checkpoint_format;
  std::uint64_t checksum = compute_hash(body, format);

  unlink(temporary_.c_str());  // What a killed run left behind.
  int error = write_to_disk(temporary_, {checkpoint_signature, archived(format, checksum), body});
  if (error == 0 && std::rename(temporary_.c_str(), target_.c_str()) != 0) error = errno;
  if (error == 0) return;
  unlink(temporary_.c_str());
  throw InputError("cannot write the checkpoint {}: {}", name_,
                   std::generic_category().message(error));
}

void CheckpointFile::remove() const {
  unlink(target_.c_str());
  unlink(temporary_.c_str());
}

}  // namespace bayesdyn
