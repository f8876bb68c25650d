#include "bayesdyn/io/output_file.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <random>

#include "io/write/raw_file.hpp"

namespace bayesdyn {
namespace {

namespace fs = std::filesystem;

// The temporary names in use, where a signal handler can reach them.
std::array<std::atomic<const char*>, 8> unfinished{};

void replace_unfinished(const char* old_name, const char* new_name) {
  for (std::atomic<const char*>& slot : unfinished) {
    const char* expected = old_name;
    if (slot.compare_exchange_strong(expected, new_name)) return;
  }
}

// The file that `name` stands for, behind any symbolic links.
fs::path checked_target(const std::string& name, const std::vector<std::string>& inputs) {
  if (name.empty()) throw InputError("the output's name is empty");
  const auto refusal = [&](std::string_view reason) {
    return InputError("cannot write {}: {}", name, reason);
  };
  std::error_code error;
  fs::path target = fs::weakly_canonical(fs::absolute(name), error);
  if (error) throw refusal(error.message());
  if (fs::is_directory(target, error) || !target.has_filename()) throw refusal("it is a folder");
  if (!fs::is_directory(target.parent_path(), error)) throw refusal("its folder does not exist");
  if (!fs::exists(target, error)) return target;

  if (!fs::is_regular_file(target, error)) throw refusal("it is not a regular file");
  for (const std::string& input : inputs) {
    if (fs::equivalent(target, input, error)) throw refusal("it is also an input");
  }
  if (access(target.c_str(), W_OK) != 0) throw refusal(std::strerror(errno));
  return target;
}

}  // namespace

OutputFile::OutputFile(const Comm& comm, std::string name, const std::vector<std::string>& inputs)
    : comm_(comm), name_(std::move(name)) {
  all_or_throw(comm, [&] {
    if (!comm.is_root()) return;
    target_ = checked_target(name_, inputs);
    std::random_device entropy;
    temporary_ =
        target_.parent_path() / fmt::format(".bayesdyn-{:08x}{:08x}.partial", entropy(), entropy());
    RawFile(*this).close();
    unlink(temporary_.c_str());
  });
  comm.broadcast(temporary_);
  replace_unfinished(nullptr, temporary_.c_str());
}

OutputFile::~OutputFile() {
  unlink(temporary_.c_str());
  replace_unfinished(temporary_.c_str(), nullptr);
}

std::string OutputFile::extension() const {
  std::string extension = fs::path(name_).extension();
  for (char& letter : extension) letter = std::tolower(static_cast<unsigned char>(letter));
  return extension;
}

void OutputFile::require_space(double bytes) const {
  all_or_throw(comm_, [&] {
    if (!comm_.is_root()) return;
    std::error_code error;
    const fs::space_info space = fs::space(target_.parent_path(), error);
    // Some network file systems report no capacity at all.
    if (error || space.capacity == 0 || bytes <= static_cast<double>(space.available)) return;
    throw InputError("cannot write {}: it needs {:.3g} GB, and its disk has {:.3g} GB free", name_,
                     bytes / 1e9, static_cast<double>(space.available) / 1e9);
  });
}

void OutputFile::commit() const {
  comm_.barrier();
  all_or_throw(comm_, [&] {
    std::error_code error;
    if (comm_.is_root()) fs::rename(temporary_, target_, error);
    if (error) throw InputError("cannot write {}: {}", name_, error.message());
  });
}

void OutputFile::write_text(std::string_view text) const {
  all_or_throw(comm_, [&] {
    if (!comm_.is_root()) return;
    RawFile file(*this);
    file.write(0, text.data(), std::ssize(text));
    file.close();
  });
  commit();
}

void OutputFile::remove_unfinished() noexcept {
  for (const std::atomic<const char*>& slot : unfinished) {
    if (const char* name = slot.load()) unlink(name);
  }
}

}  // namespace bayesdyn
