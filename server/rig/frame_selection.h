#pragma once

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "server/loop/rig_frame.h"

namespace rigloop {

/// Picks signals from frames by name, as episodes with different programs come and go.
class FrameSelection {
 public:
  FrameSelection() = default;
  explicit FrameSelection(std::vector<std::string> names)
      : names_(std::move(names)), slots_(names_.size()), values_(names_.size()) {}

  /// `program` is that of the frame's episode. A missing signal is NaN.
  std::span<const double> From(std::span<const double> frame, const RigFrame& layout,
                               const Program* program) {
    if (episode_ != frame[layout.episode]) {
      episode_ = frame[layout.episode];
      for (size_t i = 0; i < names_.size(); ++i) {
        slots_[i] = layout.Find(names_[i], episode_ == 0 ? nullptr : program).value_or(-1);
      }
    }
    for (size_t i = 0; i < slots_.size(); ++i) values_[i] = slots_[i] < 0 ? NAN : frame[slots_[i]];
    return values_;
  }

 private:
  std::vector<std::string> names_;
  std::vector<int> slots_;
  std::vector<double> values_;
  double episode_ = -1;
};

}  // namespace rigloop
