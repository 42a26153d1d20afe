#include "core/quantity.h"

#include <array>
#include <boost/algorithm/string.hpp>
#include <charconv>
#include <cmath>
#include <memory>
#include <numbers>
#include <string>

#include "core/error.h"

namespace rigloop {
namespace {

struct Unit {
  std::string_view suffix;
  Quantity quantity;
  double per_si_unit;
};

constexpr std::array<Unit, 7> kUnits{{{"deg", Quantity::kPlain, 180 / std::numbers::pi},
                                      {"°", Quantity::kPlain, 180 / std::numbers::pi},
                                      {"rad", Quantity::kPlain, 1},
                                      {"min", Quantity::kTime, 1.0 / 60},
                                      {"ms", Quantity::kTime, 1e3},
                                      {"us", Quantity::kTime, 1e6},
                                      {"s", Quantity::kTime, 1}}};

constexpr double kTickTolerance = 1e-6;

}  // namespace

std::optional<double> ParseNumber(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const char* const end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value);
  if (error != std::errc() || stop != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

double ParseQuantity(std::string_view text, Quantity quantity) {
  std::string number = boost::to_lower_copy(boost::trim_copy(std::string(text)));
  double divisor = 1;
  for (const Unit& unit : kUnits) {
    if (unit.quantity != quantity || !number.ends_with(unit.suffix)) continue;
    number = boost::trim_copy(number.substr(0, number.size() - unit.suffix.size()));
    divisor = unit.per_si_unit;
    break;
  }
  if (const auto value = ParseNumber(number)) return *value / divisor;
  Refuse("", "'{}' is not {}", text,
         quantity == Quantity::kTime ? "a time, such as 0.002 or 2ms"
                                     : "a finite number, such as 0.5 or 30deg");
}

double ThreeFigures(double value) { return std::stod(fmt::format("{:.3g}", value)); }

int64_t WholeTicks(std::string_view key, double seconds, double sample_time_s, int64_t most) {
  const double ticks = seconds / sample_time_s;
  if (!(ticks <= static_cast<double>(most))) {
    Refuse(key, "{:g} s is {:g} ticks; the limit is {}", seconds, ticks, most);
  }
  if (std::abs(ticks - std::round(ticks)) > kTickTolerance) {
    Refuse(key, "{:g} s is not a whole number of ticks; use a multiple of the sample time, {:g} s",
           seconds, sample_time_s);
  }
  return std::llround(ticks);
}

int64_t FirstTickFrom(double seconds, double sample_time_s) {
  return std::llround(std::min(std::ceil(seconds / sample_time_s - kTickTolerance), 1e18));
}

}  // namespace rigloop
