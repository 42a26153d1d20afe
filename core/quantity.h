#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace rigloop {

/// Which units may follow a number.
enum class Quantity {
  kPlain,  // deg, rad
  kTime,   // s, ms, us, min
};

/// A finite decimal number with nothing around it.
std::optional<double> ParseNumber(std::string_view text);

/// Reads "0.5", "30deg" or "2 ms" as a value in SI units and radians.
/// @throws InputError if it is not a finite number with a unit that suits `quantity`.
double ParseQuantity(std::string_view text, Quantity quantity);

/// For a number that is written for a person to edit.
double ThreeFigures(double value);

/// `seconds` as a count of ticks.
/// @throws InputError on `key` unless that is a whole number of at most `most`.
int64_t WholeTicks(std::string_view key, double seconds, double sample_time_s, int64_t most);

/// The first tick at or after `seconds`, forgiving the rounding of decimal fractions.
int64_t FirstTickFrom(double seconds, double sample_time_s);

}  // namespace rigloop
