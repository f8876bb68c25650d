#include "io/read/text/lines.hpp"

#include <utf8/checked.h>

#include <bit>
#include <boost/locale/encoding_utf.hpp>
#include <cstring>

#include "io/read/memory.hpp"

namespace bayesdyn::reading {
namespace {

class Text final : public Bytes {
 public:
  explicit Text(const std::string& path) : file_(path) {
    const std::string mark = file_.read_up_to(0, 3);
    if (mark == "\xef\xbb\xbf") skipped_ = 3;
    if (!mark.starts_with("\xff\xfe") && !mark.starts_with("\xfe\xff")) return;
    // Spreadsheets call this "Unicode text".
    require_memory(3 * static_cast<double>(file_.size()), "converting " + path + " from UTF-16");
    std::u16string units(file_.size() / 2, u'\0');
    file_.read(0, 2 * std::ssize(units), units.data());
    if (units.front() != u'\ufeff') {
      for (char16_t& unit : units) unit = std::byteswap(unit);
    }
    converted_ = boost::locale::conv::utf_to_utf<char>(units.substr(1));
  }

  [[nodiscard]] const std::string& name() const override { return file_.name(); }
  [[nodiscard]] Index size() const override {
    return converted_ ? std::ssize(*converted_) : file_.size() - skipped_;
  }
  void read(Index offset, Index count, void* bytes) const override {
    if (!converted_) return file_.read(skipped_ + offset, count, bytes);
    converted_->copy(static_cast<char*>(bytes), count, offset);
  }

 private:
  LocalFile file_;
  Index skipped_ = 0;
  std::optional<std::string> converted_;
};

}  // namespace

std::shared_ptr<const Bytes> open_text(const std::string& path) {
  return std::make_shared<Text>(path);
}

std::string to_valid_utf8(std::string_view text) {
  std::string valid;
  utf8::replace_invalid(text.begin(), text.end(), std::back_inserter(valid));
  return valid;
}

// The line that holds the byte before `begin` belongs to an earlier range.
LineReader::LineReader(const Bytes& text, Index begin, Index end)
    : text_(text), end_(end), start_(std::max<Index>(begin - 1, 0)), within_line_(begin > 0) {}

std::optional<std::string_view> LineReader::next() {
  while (offset() < end_) {
    std::size_t stop = buffer_.find('\n', position_);
    if (stop == std::string::npos && refill()) continue;
    stop = std::min(stop, buffer_.size());
    const std::string_view line(buffer_.data() + position_, stop - position_);
    position_ = stop + 1;
    if (!std::exchange(within_line_, false)) return line;
  }
  return {};
}

bool LineReader::refill() {
  const Index from = start_ + std::ssize(buffer_);
  if (from >= text_.size()) return false;
  start_ = offset();
  buffer_.erase(0, std::exchange(position_, 0));
  const Index kept = std::ssize(buffer_);
  if (kept >= max_line_bytes) {
    throw InputError("{} has a line longer than the limit of {} bytes", text_.name(),
                     max_line_bytes);
  }
  // One byte more than is kept, to see what follows a last CR.
  const Index count = std::min(std::max<Index>(kept, 1 << 18), text_.size() - from);
  const Index ahead = std::min(count + 1, text_.size() - from);
  buffer_.resize(kept + ahead);
  text_.read(from, ahead, buffer_.data() + kept);
  for (std::size_t at = buffer_.find('\r', kept); at < static_cast<std::size_t>(kept + count);
       at = buffer_.find('\r', at + 1)) {
    if (buffer_[at + 1] != '\n' && buffer_[at + 1] != '\r') buffer_[at] = '\n';
  }
  buffer_.resize(kept + count);
  if (std::memchr(buffer_.data() + kept, '\0', count) != nullptr) {
    throw InputError(
        "{} has an unsupported format: it is not text, NumPy, netCDF, HDF5, MATLAB or VTK XML",
        text_.name());
  }
  return true;
}

}  // namespace bayesdyn::reading
