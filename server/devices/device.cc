#include "server/devices/device.h"

namespace rigloop {

std::unique_ptr<Device> OpenDevice(const RigConfig& config) {
  if (config.settings.has_quanser()) return OpenQuanserCard(config);
  if (config.settings.has_comedi()) return OpenComediCard(config);
  return OpenSimulatedDevice(config);
}

}  // namespace rigloop
