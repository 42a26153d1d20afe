#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rigloop {

struct KnownUnit {
  std::string_view si;  // Or the usual unit of its kind, such as degC.
  double per_si;
  bool converted;  // As a table is read. Models are as often in millimetres or rpm, so those stay.
};

/// Takes the usual spellings, such as "deg", "Degrees" and "°".
std::optional<KnownUnit> FindUnit(std::string_view spelling);

/// The unit that a column has once it is read: "rad" for "deg", but "mm" for "mm".
std::string UnitAsRead(const std::string& spelling);

/// Whether it is seconds, milliseconds or the like.
bool IsTimeUnit(std::string_view spelling);

/// Divides rather than multiplies by a fraction, so that 9 ms becomes exactly 0.009 s.
struct UnitConversion {
  double from_per_si = 1;
  double to_per_si = 1;

  double operator()(double value) const { return value * to_per_si / from_per_si; }
};

/// For units of one kind. It changes nothing if either unit is empty.
std::optional<UnitConversion> ConversionBetween(std::string_view from, std::string_view to);

}  // namespace rigloop
