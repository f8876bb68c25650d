#include "io/local_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "bayesdyn/core/error.hpp"

namespace bayesdyn {

std::filesystem::path local_path(const std::string& path) {
  std::error_code error;
  std::filesystem::path canonical = std::filesystem::canonical(path, error);
  if (error && path.contains("://")) {
    throw InputError("{} is a URL; only local files are read, so download it first", path);
  }
  if (error) throw InputError("cannot open {}: {}", path, error.message());
  if (std::filesystem::is_directory(canonical, error)) {
    throw InputError("{} is a directory; name the files in it", path);
  }
  if (!std::filesystem::is_regular_file(canonical, error)) {
    throw InputError("{} is not a regular file; pipes and devices cannot be read twice", path);
  }
  return canonical;
}

LocalFile::LocalFile(std::string path)
    : name_(std::move(path)), descriptor_(open(local_path(name_).c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) throw InputError("cannot open {}: {}", name_, std::strerror(errno));
  size_ = std::max<Index>(lseek(descriptor_, 0, SEEK_END), 0);
}

LocalFile::~LocalFile() { close(descriptor_); }

void LocalFile::read(Index offset, Index count, void* bytes) const {
  for (Index done = 0; done < count;) {
    const Index got =
        pread(descriptor_, static_cast<char*>(bytes) + done, count - done, offset + done);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw InputError("cannot read {}: {}", name_, std::strerror(errno));
    if (got == 0) {
      throw InputError("{} is truncated: it ends before byte {}", name_, offset + count);
    }
    done += got;
  }
}

void MemoryBytes::read(Index offset, Index count, void* bytes) const {
  if (offset + count > size()) {
    throw InputError("{} is truncated: it ends before byte {}", name_, offset + count);
  }
  bytes_.copy(static_cast<char*>(bytes), count, offset);
}

std::array<Index, 3> FileVersion::read_status() const {
  struct stat status{};
  if (stat(path_.c_str(), &status) != 0) return {-1, 0, 0};
  return {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

void FileVersion::require_unchanged() const {
  if (read_status() != status_) throw InputError("{} changed while it was being read", path_);
}

std::string Bytes::read_up_to(Index offset, Index count) const {
  std::string bytes(std::clamp<Index>(size() - offset, 0, count), '\0');
  read(offset, std::ssize(bytes), bytes.data());
  return bytes;
}

}  // namespace bayesdyn
