// NumPy's archive: a zip file of .npy files.

#include <zip.h>

#include "io/read/formats.hpp"

namespace bayesdyn::reading {
namespace {

constexpr zip_int64_t max_member_count = 100'000;

using ZipArchive = std::shared_ptr<zip_t>;

class ZipMember final : public Bytes {
 public:
  ZipMember(ZipArchive archive, const zip_stat_t& status, const std::string& path)
      : archive_(std::move(archive)),
        status_(status),
        name_(fmt::format("{} in {}", status.name, path)) {}

  [[nodiscard]] const std::string& name() const override { return name_; }
  [[nodiscard]] Index size() const override { return static_cast<Index>(status_.size); }
  [[nodiscard]] bool is_sequential() const override { return status_.comp_method != ZIP_CM_STORE; }

  void read(Index offset, Index count, void* bytes) const override {
    if (!file_ || (is_sequential() && offset < position_)) {
      file_.reset(zip_fopen_index(archive_.get(), status_.index, 0));
      if (!file_) throw InputError("cannot read {}: {}", name_, zip_strerror(archive_.get()));
      position_ = 0;
    }
    if (is_sequential()) {
      std::string skipped(std::min<Index>(offset - position_, 1 << 16), '\0');
      while (position_ < offset)
        read_next(std::min(offset - position_, std::ssize(skipped)), skipped.data());
    } else if (std::exchange(position_, offset) != offset &&
               zip_fseek(file_.get(), offset, SEEK_SET) != 0) {
      throw_read_error();
    }
    read_next(count, bytes);
    // The library verifies the checksum when a read reaches past the end.
    char extra = 0;
    if (is_sequential() && position_ == size() && zip_fread(file_.get(), &extra, 1) != 0)
      throw_read_error();
  }

 private:
  [[noreturn]] void throw_read_error() const {
    throw InputError("{} is damaged or truncated at byte {}: {}", name_, position_,
                     zip_file_strerror(file_.get()));
  }
  void read_next(Index count, void* bytes) const {
    if (zip_fread(file_.get(), bytes, count) != count) throw_read_error();
    position_ += count;
  }

  ZipArchive archive_;
  zip_stat_t status_;
  std::string name_;
  mutable std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_{nullptr, zip_fclose};
  mutable Index position_ = 0;
};

ZipArchive open_archive(const std::string& path) {
  int code = 0;
  if (zip_t* archive = zip_open(local_path(path).c_str(), ZIP_RDONLY, &code))
    return {archive, zip_discard};
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  throw InputError("{} is a damaged or truncated zip archive: {}", path, cause);
}

}  // namespace

Catalog read_npz_catalog(const std::string& path) {
  const ZipArchive archive = open_archive(path);
  const zip_int64_t count = zip_get_num_entries(archive.get(), 0);
  if (count > max_member_count)
    throw InputError("{} has {} members; the limit is {}", path, count, max_member_count);
  const auto file_size = static_cast<zip_uint64_t>(LocalFile(path).size());
  Catalog catalog{path};
  for (zip_int64_t i = 0; i < count; ++i) {
    zip_stat_t status;
    if (zip_stat_index(archive.get(), i, 0, &status) != 0) continue;
    const std::filesystem::path member = status.name;
    if (member.extension() != ".npy") continue;
    const std::string name = member.parent_path() / member.stem();
    const zip_uint64_t max_ratio = status.comp_method == ZIP_CM_STORE ? 1 : 1032;  // Of deflate.
    if (status.size / max_ratio > file_size) {
      throw InputError("{} claims that {} holds {} bytes, which its {} bytes cannot", path, name,
                       status.size, file_size);
    }
    const auto bytes = std::make_shared<const ZipMember>(archive, status, path);
    const std::string header = bytes->read_up_to(0, 32);
    if (header.contains("'<U") || header.contains("'|S")) continue;
    try {
      catalog.variables.push_back(read_npy_variable(bytes));
      catalog.variables.back().name = name;
    } catch (const InputError& error) {
      catalog.unreadable.push_back({name, error.what()});
    }
  }
  if (catalog.variables.empty() && catalog.unreadable.empty()) {
    throw InputError(
        "{} has a format that is not supported: a zip archive without .npy files, such as .xlsx; "
        "save it as CSV",
        path);
  }
  return catalog;
}

}  // namespace bayesdyn::reading
