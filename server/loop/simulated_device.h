#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>

#include "plant_sim/simulated_plant.h"
#include "server/loop/device.h"

namespace rigloop {

/// A simulated plant as a device. It does not wait for a late tick, but runs on under the inputs
/// that it holds.
class SimulatedDevice final : public Device {
 public:
  explicit SimulatedDevice(const Plant& plant) : plant_(plant), held_(plant.ports.inputs.size()) {}

  /// Starts an episode, with the tracked outputs at `rest` unless that is empty.
  void Reset(uint64_t seed, std::span<const double> rest) {
    plant_.Reset(seed, rest, {held_.data(), held_.size()});
    at_start_ = true;
  }
  /// After a Reset, these are the inputs that have held the plant where it is.
  std::span<const double> held() const { return {held_.data(), held_.size()}; }
  SimulatedPlant& plant() { return plant_; }

  DeviceStatus Read(const Sample& sample) override {
    // Sensors are read at lost ticks too, since their delays count ticks.
    for (Ticks tick = 0; tick < std::min(sample.elapsed, kLongestGap); ++tick) {
      if (!at_start_) plant_.Step(held());
      at_start_ = false;
      plant_.Read(sample.measured, sample.exact);
    }
    return {};
  }

  DeviceStatus Write(std::span<const double> inputs, Amplifier /*amplifier*/) override {
    for (size_t i = 0; i < held_.size(); ++i) held_[i] = inputs[i];
    return {};
  }

  std::string Describe() const override { return "simulated"; }
  Capabilities capabilities() const override { return {.simulated = true}; }

 private:
  static constexpr Ticks kLongestGap = 10'000;

  SimulatedPlant plant_;
  boost::container::small_vector<double, 2> held_;  // In place, since a batch waits on memory.
  bool at_start_ = true;
};

}  // namespace rigloop
