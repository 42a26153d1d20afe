#include "lab/logs/text/labelled_values.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "core/error.h"
#include "lab/logs/headings.h"
#include "lab/logs/table_filler.h"
#include "lab/logs/units.h"

namespace rigloop {
namespace {

constexpr std::string_view kBetweenPairs = ",;|\t";

struct LabelledValue {
  std::string_view label;
  std::string_view value;
  std::string_view unit;
};

std::string_view Stripped(std::string_view text) {
  constexpr std::string_view kMarks = " ,;|\t>\"'{}";
  text.remove_prefix(std::min(text.find_first_not_of(kMarks), text.size()));
  return text.substr(0, text.find_last_not_of(kMarks) + 1);
}

/// The length of the number at the front, or else of the word that stands in its place.
size_t ValueLength(std::string_view text) {
  const auto digit_at = [&](size_t i) {
    return i < text.size() && std::isdigit(static_cast<unsigned char>(text[i])) != 0;
  };
  const auto among = [&](size_t i, std::string_view marks) {
    return i < text.size() && marks.contains(text[i]);
  };
  size_t length = among(0, "+-") ? 1 : 0;
  while (digit_at(length) || (among(length, ".,:eE") && digit_at(length + 1)) ||
         (among(length, "eE") && among(length + 1, "+-"))) {
    length += digit_at(length) ? 1 : 2;
  }
  if (length > 0 && digit_at(length - 1)) return length;
  return std::min(text.find_first_of(" ,;|\t}"), text.size());
}

/// The length of the unit at the front of what follows a value, which may run into the next label.
size_t UnitLength(std::string_view text) {
  const size_t next_mark = text.find_first_of(":=");
  const size_t separator = text.find_first_of(kBetweenPairs);
  if (separator < next_mark || next_mark == std::string_view::npos) {
    return std::min(separator, text.size());
  }
  const size_t space = text.find(' ', text.find_first_not_of(' '));
  if (space > next_mark || Stripped(text.substr(space, next_mark - space)).empty()) return 0;
  return !text.starts_with(' ') || FindUnit(Stripped(text.substr(0, space))) ? space : 0;
}

/// Leaves `pairs` empty if the line has another form.
void SplitPairs(std::string_view line, std::vector<LabelledValue>& pairs) {
  pairs.clear();
  line = Stripped(line);
  if (line.find_first_of(":=") == std::string_view::npos) return;
  // A time is often printed first, with no label.
  if (const auto bare = line.substr(0, ValueLength(line)); NumberIn(bare)) {
    pairs.push_back({.value = bare});
    line = Stripped(line.substr(bare.size()));
  }
  while (!line.empty()) {
    const size_t mark = line.find_first_of(":=");
    const std::string_view label = Stripped(line.substr(0, mark));
    if (mark == std::string_view::npos || label.empty() ||
        std::isdigit(static_cast<unsigned char>(label[0])) != 0 ||
        label.find_first_of(kBetweenPairs) != std::string_view::npos) {
      return pairs.clear();
    }
    line.remove_prefix(std::min(line.find_first_not_of(" \t", mark + 1), line.size()));
    const std::string_view value = line.substr(0, ValueLength(line));
    line.remove_prefix(value.size());
    const size_t unit_length = UnitLength(line);
    pairs.push_back({label, value, Stripped(line.substr(0, unit_length))});
    line = Stripped(line.substr(unit_length));
  }
}

bool HoldsNumber(const LabelledValue& pair) { return NumberIn(pair.value).has_value(); }

class LabelledRows {
 public:
  explicit LabelledRows(DataTable& table) : table_(table), filler_(table) {}

  size_t ColumnOf(const LabelledValue& pair) {
    if (const auto known = columns_.find(pair.label); known != columns_.end()) return known->second;
    table_.columns.push_back(ColumnHeaded(std::string(pair.label)));
    if (!pair.unit.empty()) table_.columns.back().unit = UnitIn(std::string(pair.unit));
    units_.emplace_back(pair.unit);
    cells_.emplace_back();
    return columns_.emplace(pair.label, columns_.size()).first->second;
  }

  void Add(const std::vector<LabelledValue>& pairs, int line) {
    const auto taken = [&](const LabelledValue& pair) { return !cells_[ColumnOf(pair)].empty(); };
    if (std::ranges::any_of(pairs, taken) || cells_.size() > kMostColumns) EndRow();
    // The row is placed, and so stamped, by its fullest line and not by a greeting before that.
    if (pairs.size() > most_pairs_) {
      line_ = line;
      most_pairs_ = pairs.size();
    }
    for (const LabelledValue& pair : pairs) {
      const size_t column = ColumnOf(pair);
      if (!cells_[column].empty()) {
        Refuse("", "{}:{}: '{}' is given twice", table_.source, line, pair.label);
      }
      cells_[column] = pair.value;
      // A value in another unit than its column's must not pass for a number.
      if (!pair.unit.empty() && pair.unit != units_[column]) cells_[column] += pair.unit;
    }
  }

  void EndRow() {
    if (most_pairs_ > 0) filler_.Add(cells_, line_);
    for (std::string& cell : cells_) cell.clear();
    most_pairs_ = 0;
  }

 private:
  DataTable& table_;
  TableFiller filler_;
  std::map<std::string, size_t, std::less<>> columns_;
  std::vector<std::string> units_;
  Cells cells_;
  int line_ = 0;
  size_t most_pairs_ = 0;
};

}  // namespace

bool HoldsLabelledValues(std::span<const TextLine> lines) {
  constexpr size_t kCharactersSearched = 256;
  std::vector<LabelledValue> pairs;
  size_t labelled = 0;
  size_t plain = 0;
  for (const TextLine& line : lines) {
    if (line.comment) continue;
    SplitPairs(line.text, pairs);
    // Settings above a short table look the same, but each of their labels comes once.
    const bool repeated = !pairs.empty() && std::ranges::any_of(lines, [&](const TextLine& other) {
      return &other != &line &&
             std::string_view(other.text).substr(0, kCharactersSearched).contains(pairs[0].label);
    });
    ++(repeated && std::ranges::any_of(pairs, HoldsNumber) ? labelled : plain);
  }
  return labelled > plain;
}

std::optional<DataTable> ReadLabelledValues(const std::string& source, SerialLines& lines) {
  DataTable table{.source = source};
  LabelledRows rows(table);
  std::vector<LabelledValue> pairs;
  // The first line may be a greeting or only half there, so a later one gives the columns' order.
  SplitPairs(lines.opening()[lines.opening().size() / 2].text, pairs);
  if (pairs.size() > 1) {
    for (const LabelledValue& pair : pairs) rows.ColumnOf(pair);
  }
  for (TextLine line; lines.Next(line);) {
    if (line.comment) continue;
    SplitPairs(line.text, pairs);
    if (pairs.empty()) {
      table.Skip(line.number);
    } else {
      rows.Add(pairs, line.number);
    }
  }
  rows.EndRow();
  if (table.lines.empty()) return std::nullopt;
  return table;
}

}  // namespace rigloop
