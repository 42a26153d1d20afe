#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// What the cells of a text file or a sheet may hold.
namespace rigloop {

using Cells = std::vector<std::string>;

struct CellRow {
  int line = 0;
  bool comment = false;
  Cells cells;        // Without the empty ones at the end.
  size_t fields = 0;  // With them.
};

/// With a decimal point or comma.
std::optional<double> NumberIn(std::string_view cell);

struct ClockTime {
  double seconds;         // Since midnight, or since 1970 if the date begins with its year.
  std::string_view date;  // Any other date, in which the day and the month may be either way round.
};

/// Reads "12:30:05.2", "30:05.2", "2024-03-01T12:30:05Z", "3/1/2024 0:30 PM" and the like.
std::optional<ClockTime> ClockTimeIn(std::string_view cell);

/// Counts the seconds of a column of clock times, on past midnight.
class ClockCounter {
 public:
  double operator()(const ClockTime& time);

 private:
  std::optional<double> last_s_;
  std::string last_date_;
  int days_ = 0;
};

/// Whether it is a number or a clock time.
bool IsValue(const std::string& cell);

/// Whether a cell is empty, or says that there is no value.
bool MarksMissing(std::string_view cell);

/// As a spreadsheet writes in place of a value.
bool StartsWithCellError(std::string_view text);

}  // namespace rigloop
