#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "io/local_file.hpp"

namespace bayesdyn::reading {

inline constexpr Index max_line_bytes = Index{1} << 28;

/// A text file as UTF-8, without a byte-order mark.
std::shared_ptr<const Bytes> open_text(const std::string& path);

/// A user's text as valid UTF-8: U+FFFD replaces bytes of any other encoding.
std::string to_valid_utf8(std::string_view text);

/// The lines that start within a range of bytes, so that ranges which tile a file share out its
/// lines. A line ends at LF, or at a CR that no CR or LF follows.
class LineReader {
 public:
  LineReader(const Bytes& text, Index begin, Index end);

  /// Valid until the next call. Without its line end, but for CRs before that.
  std::optional<std::string_view> next();
  /// Where the next line starts.
  [[nodiscard]] Index offset() const { return start_ + static_cast<Index>(position_); }

 private:
  bool refill();

  const Bytes& text_;
  Index end_;
  Index start_;  // the offset of the buffer
  std::string buffer_;
  std::size_t position_ = 0;
  bool within_line_;
};

}  // namespace bayesdyn::reading
