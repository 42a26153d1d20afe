#pragma once

#include <functional>
#include <span>
#include <vector>

#include "server/loop/fault.h"
#include "server/loop/rig_config.h"

namespace rigloop {

/// Between a card's volts and counts and the model's units, for any card. Encoders are zeroed here,
/// once, and never on the card.
class Wiring {
 public:
  explicit Wiring(const RigConfig& config);

  /// The number of counts at which an encoder wraps, if not as the rig file says.
  void SetModulus(int output, double counts) { sensors_[output].modulus = counts; }

  /// Takes the zero of each encoder and tared input. `read` fills one raw value for each output.
  void Zero(const std::function<void(std::span<double>)>& read);

  /// From raw values, in place.
  Trip ToOutputs(std::span<double> values);
  double ToVolts(int input, double value) const;

  std::vector<double> tares() const;

 private:
  struct Sensor {
    double modulus = 0;
    double last_raw = 0;
    double counts = 0;
    double tare_volts = 0;
  };

  const RigConfig& config_;
  std::vector<Sensor> sensors_;
};

}  // namespace rigloop
