#pragma once

#include <boost/circular_buffer.hpp>
#include <filesystem>
#include <string>

#include "server/config/rig_config.h"

namespace rigloop {

/// The rig's own signals over the last seconds.
class FlightRecorder {
 public:
  explicit FlightRecorder(const RigConfig& config);

  void Add(std::span<const double> frame);
  /// A new name in the rig's trip folder.
  std::filesystem::path PathFor(int64_t trip) const;
  std::string Csv() const;

 private:
  const RigConfig& config_;
  const RigFrame& layout_;
  boost::circular_buffer<double> values_;
};

}  // namespace rigloop
