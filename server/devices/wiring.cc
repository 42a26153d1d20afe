#include "server/devices/wiring.h"

#include <cmath>
#include <thread>

namespace rigloop {
namespace {

constexpr int kTareSamples = 50;
constexpr std::chrono::milliseconds kTareInterval{2};
constexpr double kRailFraction = 0.995;

}  // namespace

Wiring::Wiring(const RigConfig& config) : config_(config) {
  for (const v1::Wire& wire : config.output_wires) sensors_.push_back({std::ldexp(1, wire.bits())});
}

void Wiring::Zero(const std::function<void(std::span<double>)>& read) {
  const bool taring = std::ranges::any_of(config_.output_wires, &v1::Wire::tare);
  std::vector<double> raw(sensors_.size());
  for (int sample = 0; sample < (taring ? kTareSamples : 1); ++sample) {
    if (sample > 0) std::this_thread::sleep_for(kTareInterval);
    read(raw);
    for (size_t i = 0; i < raw.size(); ++i) {
      sensors_[i].last_raw = raw[i];
      if (config_.output_wires[i].tare()) sensors_[i].tare_volts += raw[i] / kTareSamples;
    }
  }
}

Trip Wiring::ToOutputs(std::span<double> values) {
  Trip trip;
  for (int i = 0; i < std::ssize(values); ++i) {
    const v1::Wire& wire = config_.output_wires[i];
    Sensor& sensor = sensors_[i];
    double raw = values[i];
    if (wire.kind() == v1::Wire::ENCODER) {
      raw = sensor.counts += std::remainder(raw - sensor.last_raw, sensor.modulus);
      sensor.last_raw = values[i];
    } else {
      if (!(std::abs(raw) < kRailFraction * wire.range()))
        trip = {Fault::kDevice, i, 0, "the analog input is at its rail"};
      raw -= sensor.tare_volts;
    }
    values[i] = wire.scale() * raw + wire.offset();
  }
  return trip;
}

double Wiring::ToVolts(int input, double value) const {
  const v1::Wire& wire = config_.input_wires[input];
  return (value - wire.offset()) / wire.scale() + 0.0;  // Adding zero turns -0 into 0.
}

std::vector<double> Wiring::tares() const {
  std::vector<double> tares(sensors_.size());
  for (size_t i = 0; i < tares.size(); ++i)
    tares[i] = config_.output_wires[i].scale() * sensors_[i].tare_volts;
  return tares;
}

}  // namespace rigloop
