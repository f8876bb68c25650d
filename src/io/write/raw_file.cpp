#include "io/write/raw_file.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cstring>
#include <utility>

namespace bayesdyn {

RawFile::RawFile(const OutputFile& output)
    : output_(output),
      descriptor_(open(output.temporary().c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail();
}

RawFile::RawFile(const OutputFile& output, const Comm& writers) : RawFile(output) {
  struct statfs status{};
  if (writers.size() == 1 || fstatfs(descriptor_, &status) != 0 || status.f_type != NFS_SUPER_MAGIC)
    return;
  // The Linux NFS client places no alignment restrictions on direct I/O; see open(2).
  if (fcntl(descriptor_, F_SETFL, O_DIRECT) != 0) fail();
}

RawFile::~RawFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void RawFile::write(Index offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail();
    bytes = bytes.subspan(written);
    offset += written;
  }
}

void RawFile::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0) fail();
}

void RawFile::fail() const {
  throw InputError("cannot write {}: {}", output_.name(), std::strerror(errno));
}

}  // namespace bayesdyn
