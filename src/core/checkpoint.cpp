#include "bayesdyn/core/checkpoint.hpp"

namespace bayesdyn {

void Checkpoint::restore(std::string_view phase) {
  if (store_ == nullptr) return;
  const auto [place, saved] = store_->open(phase);
  place_ = place;
  restored_ = !saved.empty();
  if (!restored_) return;
  Archive archive(saved);
  transfer_(archive);
}

void Checkpoint::offer() const {
  if (store_ == nullptr) return;
  store_->offer(place_, [this] {
    Archive archive;
    transfer_(archive);
    return std::move(archive).written();
  });
}

}  // namespace bayesdyn
