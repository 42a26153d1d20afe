#include "server/loop/rig_description.h"

#include <algorithm>
#include <cmath>

namespace rigloop {

Range RigDescription::Band(int output, double fraction) const {
  const Channel& channel = ports().outputs[output];
  const double middle = std::isfinite(channel.half_range()) ? channel.min + channel.half_range()
                                                            : channel.Clamp(channel.offset);
  return {middle + fraction * (channel.min - middle), middle + fraction * (channel.max - middle)};
}

std::optional<int> RigDescription::AxisOf(int output) const {
  const auto found = std::ranges::find(axes, output, &Axis::output);
  if (found == axes.end()) return std::nullopt;
  return static_cast<int>(found - axes.begin());
}

std::vector<double> RigDescription::SafeInputs() const {
  std::vector<double> safe(inputs.size());
  std::ranges::transform(inputs, safe.begin(), &Input::safe);
  return safe;
}

}  // namespace rigloop
