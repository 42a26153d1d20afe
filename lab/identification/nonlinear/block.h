#pragma once

#include <string>
#include <vector>

#include "core/ports.h"

namespace rigloop {

/// One nonlinearity about a linear core.
struct Block {
  /// Those on an input act in this order, and so do those on an output.
  enum Kind {
    kInputSaturation,
    kDeadBand,
    kInputBacklash,
    kInputCurve,
    kFriction,       // It takes from an input, against the rate of an output that is a position.
    kSpeedFriction,  // The same, against an output that is a speed.
    kSpring,         // The square and the cube of an output drive the states.
    kDamper,         // So does its rate, times the size of that rate.
    kOutputCurve,
    kOutputBacklash,
    kOutputSaturation,
  };

  bool operator==(const Block&) const = default;

  bool on_input() const { return kind <= kInputCurve; }
  /// Such as `dead_band_voltage`. A model file calls its parameter so.
  std::string Name(const Ports& ports) const;

  Kind kind;
  int channel;  // An input or an output, as its kind says.
};

inline std::string Block::Name(const Ports& ports) const {
  constexpr std::array kNames{"saturation", "dead_band", "backlash",  "curve",
                              "friction",   "drag",      "spring",    "damper",
                              "curve",      "backlash",  "saturation"};
  return std::string(kNames[kind]) + "_" +
         (on_input() ? ports.inputs : ports.outputs)[channel].name;
}

}  // namespace rigloop
