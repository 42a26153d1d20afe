#include "server/devices/device.h"

#include <algorithm>
#include <map>

#include "core/registry.h"

namespace rigloop {

std::unique_ptr<Device> OpenDevice(const RigConfig& config) {
  using Open = std::unique_ptr<Device>(const RigConfig&);
  static const std::map<std::string, Open*> by_card{
      {"", RIGLOOP_REGISTERED(Open, OpenSimulatedDevice)},
      {"quanser", RIGLOOP_REGISTERED(Open, OpenQuanserCard)},
      {"comedi", RIGLOOP_REGISTERED(Open, OpenComediCard)},
  };
  return by_card.at(config.card)(config);
}

SharedLibrary LoadDriver(std::vector<std::string> files, const std::string& api) {
  std::ranges::replace(files, "emulator", BundledLibrary(api + "-emulator"));
  return {files, "the card's library; install it, or name it as `library`"};
}

}  // namespace rigloop
