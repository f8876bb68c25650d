#include "core/huge_pages.hpp"

#include <sys/mman.h>

#include <memory>

namespace bayesdyn {

void prefer_huge_pages(void* data, Index bytes) {
  constexpr std::size_t page = std::size_t{1} << 21U;
  auto space = static_cast<std::size_t>(bytes);
  if (std::align(page, page, data, space) != nullptr) {
    madvise(data, space / page * page, MADV_HUGEPAGE);
  }
}

}  // namespace bayesdyn
