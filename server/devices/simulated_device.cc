#include <utility>

#include "compile/model.h"
#include "core/error.h"
#include "plant_sim/simulated_plant.h"
#include "server/devices/device.h"

namespace rigloop {
namespace {

class SimulatedDevice final : public Device {
 public:
  explicit SimulatedDevice(const RigConfig& config)
      : plant_(Within("model", [&] { return PlantOf(config.settings.model()); })),
        held_(config.safe_inputs) {
    plant_.Reset(config.settings.seed(), {}, held_);
  }

  Trip Read(int64_t ticks, std::span<double> measured, std::span<double> exact) override {
    // The plant does not wait for a late tick. Nor do its sensors, whose delays count ticks.
    for (int64_t i = 0; i < std::min(ticks, kLongestGap); ++i) {
      if (std::exchange(read_, true)) plant_.Step(held_);
      plant_.Read(measured, exact);
    }
    return {};
  }

  Trip Write(std::span<const double> inputs, bool /*enabled*/) override {
    std::ranges::copy(inputs, held_.begin());
    return {};
  }

  std::string Describe() const override { return "simulated"; }

 private:
  static constexpr int64_t kLongestGap = 100'000;

  SimulatedPlant plant_;
  std::vector<double> held_;
  bool read_ = false;
};

}  // namespace

std::unique_ptr<Device> OpenSimulatedDevice(const RigConfig& config) {
  return std::make_unique<SimulatedDevice>(config);
}

}  // namespace rigloop
