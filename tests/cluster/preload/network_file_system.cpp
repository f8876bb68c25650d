// Preloaded, this makes every file behave as on an NFS mount without locks. flock fails, and each
// process writes back whole cached pages on close, unless the descriptor has O_DIRECT. With
// BAYESDYN_HIDE_NFS set, fstatfs does not reveal the file system's type.

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>

namespace {

constexpr off_t page_size = 4096;

struct CachedFile {
  bool is_direct = false;
  std::map<off_t, std::string> pages;  // By offset; short at the end of the file.
};

struct PageCache {
  std::recursive_mutex mutex;
  std::map<int, CachedFile> files;  // By descriptor.
};

// Never destroyed, since libraries close files at exit.
PageCache& get_cache() {
  static auto* cache = new PageCache;
  return *cache;
}

template <class Function>
Function* find_next(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

std::string read_page(int descriptor, off_t offset) {
  const int reader = open(("/proc/self/fd/" + std::to_string(descriptor)).c_str(), O_RDONLY);
  std::string page(page_size, '\0');
  page.resize(std::max<ssize_t>(pread(reader, page.data(), page_size, offset), 0));
  close(reader);
  return page;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

// The symbol is named separately, since fcntl.h has a structure called flock.
int refuse_lock(int descriptor, int operation) __asm__("flock");
int refuse_lock(int /*descriptor*/, int /*operation*/) {
  errno = ENOLCK;
  return -1;
}

int fstatfs(int descriptor, struct statfs* status) noexcept {
  const int result = find_next<int(int, struct statfs*)>("fstatfs")(descriptor, status);
  if (std::getenv("BAYESDYN_HIDE_NFS") == nullptr) status->f_type = NFS_SUPER_MAGIC;
  return result;
}

int fcntl(int descriptor, int command, ...) {
  std::va_list arguments;
  va_start(arguments, command);
  const long argument = va_arg(arguments, long);
  va_end(arguments);
  if (command != F_SETFL || (argument & O_DIRECT) == 0) {
    return find_next<int(int, int, ...)>("fcntl")(descriptor, command, argument);
  }
  const std::scoped_lock lock(get_cache().mutex);
  get_cache().files[descriptor].is_direct = true;
  return 0;
}

ssize_t pwrite(int descriptor, const void* bytes, size_t count, off_t offset) {
  const std::scoped_lock lock(get_cache().mutex);
  CachedFile& file = get_cache().files[descriptor];
  // HDF5 writes from one process, and reads through the same descriptor.
  if (file.is_direct || (fcntl(descriptor, F_GETFL, 0) & O_ACCMODE) != O_WRONLY) {
    return find_next<decltype(pwrite)>("pwrite")(descriptor, bytes, count, offset);
  }
  const off_t within = offset % page_size;
  const auto [entry, is_new] = file.pages.try_emplace(offset - within);
  std::string& page = entry->second;
  if (is_new) page = read_page(descriptor, entry->first);
  count = std::min<size_t>(count, page_size - within);
  page.resize(std::max(page.size(), within + count));
  page.replace(within, count, static_cast<const char*>(bytes), count);
  return static_cast<ssize_t>(count);
}

int close(int descriptor) {
  const std::scoped_lock lock(get_cache().mutex);
  if (const auto file = get_cache().files.extract(descriptor)) {
    for (const auto& [offset, page] : file.mapped().pages) {
      find_next<decltype(pwrite)>("pwrite")(descriptor, page.data(), page.size(), offset);
    }
  }
  return find_next<decltype(close)>("close")(descriptor);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
