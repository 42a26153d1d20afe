#include "lab/rig/excitation.h"

#include <algorithm>
#include <array>
#include <bit>
#include <boost/algorithm/string/case_conv.hpp>
#include <cmath>
#include <functional>
#include <map>
#include <numbers>
#include <set>

#include "core/error.h"

namespace rigloop {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

/// From the time in seconds. `share` is the input's place among the inputs, in [0, 1).
using Waveform = std::function<double(double)>;

double DurationOf(const ExcitationConfig& config) {
  return static_cast<double>(config.ticks) * config.sample_time_s;
}

/// Two logarithmic sweeps, so that each half of a record covers the band. A cosine keeps a plant
/// that integrates about where it began.
Waveform Chirp(const ExcitationConfig& config, double share) {
  const double sweep_s = DurationOf(config) / 2;
  const double growth = std::log(config.high_hz / config.low_hz) / sweep_s;
  return [=](double time_s) {
    return std::cos(kTurn * config.low_hz *
                    std::expm1(growth * std::fmod(time_s + share * sweep_s, sweep_s)) / growth);
  };
}

/// A maximal-length shift register, long enough not to repeat if one of up to 16 bits is.
Waveform Prbs(const ExcitationConfig& config, double share) {
  constexpr std::array<unsigned, 12> kTaps{0x14,  0x30,  0x60,   0xb8,   0x110,  0x240,
                                           0x500, 0xe08, 0x1c80, 0x3802, 0x6000, 0xd008};
  const double bit_s =
      config.sample_time_s * std::max(std::round(0.4 / config.high_hz / config.sample_time_s), 1.0);
  const int order =
      std::clamp<int>(std::bit_width(static_cast<uint64_t>(DurationOf(config) / bit_s)), 5, 16);
  std::vector<double> bits((1 << order) - 1);
  unsigned state = 0x5a5b & bits.size();
  for (double& bit : bits) {
    bit = (state & 1) != 0 ? 1 : -1;
    state = (state >> 1) ^ (bit > 0 ? kTaps[order - 5] : 0);
  }
  const double shift = std::floor(share * static_cast<double>(bits.size()));
  return [=](double time_s) {
    return bits[static_cast<size_t>(time_s / bit_s + shift + 1e-9) % bits.size()];
  };
}

/// Harmonics of half the record, evenly spread on a logarithmic scale, with Schroeder's phases.
Waveform Multisine(const ExcitationConfig& config, double share) {
  constexpr int kTones = 40;
  const double base_hz = 2 / DurationOf(config);
  std::set<double> tones;
  for (int i = 0; i < kTones; ++i) {
    const double hertz =
        config.low_hz * std::pow(config.high_hz / config.low_hz, (i + share) / kTones);
    tones.insert(base_hz * std::max(std::round(hertz / base_hz), 1.0));
  }
  return [=](double time_s) {
    double sum = 0;
    double index = 0;
    for (const double hertz : tones) {
      ++index;
      sum += std::cos(kTurn * (hertz * time_s + index * (index * (1 + share) - 1) /
                                                    (2.0 * static_cast<double>(tones.size()))));
    }
    return sum;
  };
}

Waveform Square(const ExcitationConfig& config, double share) {
  return [=](double time_s) {
    return std::cos(kTurn * 2 * config.low_hz * (1 + share) * time_s) < 0 ? -1.0 : 1.0;
  };
}

Waveform Step(const ExcitationConfig& config, double share) {
  return
      [=](double time_s) { return time_s < DurationOf(config) * (0.1 + 0.8 * share) ? 0.0 : 1.0; };
}

}  // namespace

std::vector<double> MakeExcitation(const ExcitationConfig& config, int input, int inputs) {
  static const std::map<std::string, Waveform (*)(const ExcitationConfig&, double)> kinds{
      {"chirp", Chirp},
      {"prbs", Prbs},
      {"multisine", Multisine},
      {"square", Square},
      {"step", Step}};
  const auto kind = kinds.find(boost::to_lower_copy(config.signal));
  if (kind == kinds.end())
    Refuse("--signal", "cannot be '{}'; choose from chirp, prbs, multisine, square, step",
           config.signal);
  const double nyquist_hz = 0.5 / config.sample_time_s;
  if (!(config.low_hz > 0 && config.low_hz < config.high_hz && config.high_hz <= nyquist_hz)) {
    Refuse("",
           "the band is {:g} to {:g} Hz; --low must be above 0 and below --high, and that at most "
           "{:g}",
           config.low_hz, config.high_hz, nyquist_hz);
  }
  const Waveform waveform = kind->second(config, static_cast<double>(input) / inputs);
  std::vector<double> values(config.ticks);
  double peak = 1;
  for (int64_t tick = 0; tick < config.ticks; ++tick) {
    values[tick] = waveform(static_cast<double>(tick) * config.sample_time_s);
    peak = std::max(peak, std::abs(values[tick]));
  }
  for (double& value : values) value /= peak;
  return values;
}

}  // namespace rigloop
