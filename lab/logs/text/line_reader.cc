#include "lab/logs/text/line_reader.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "lab/logs/cells.h"
#include "lab/logs/table_builder.h"

namespace rigloop {
namespace {

constexpr size_t kLongestLine = size_t{256} << 10;
constexpr std::string_view kByteOrderMark = "\uFEFF";

}  // namespace

LineReader::LineReader(const std::filesystem::path& path) : source_(path.string()), file_(path) {
  file_.ReadInto(text_);
  // A board that is reset sends a few such bytes, and a power cut leaves them at the end.
  const std::string_view filled = std::string_view(text_).substr(0, text_.find_last_not_of('\0'));
  if (std::ranges::count(filled, '\0') > std::ssize(filled) / 500 + 8) {
    Refuse("", "{} is not plain text; save it as CSV or .xlsx", source_);
  }
  for (TextLine line; opening_.size() < kRowsSampled && Read(line);) opening_.push_back(line);
}

bool LineReader::Next(TextLine& line) {
  if (replayed_ == opening_.size()) return Read(line);
  line = std::move(opening_[replayed_++]);
  return true;
}

std::string_view LineReader::TakeLine(bool& ended) {
  for (bool more = true;;) {
    const std::string_view rest = std::string_view(text_).substr(taken_);
    const auto* const end =
        std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r'; });
    const std::string_view line(rest.begin(), end);
    if (line.size() > kLongestLine) {
      Refuse("", "{}:{}: the line is longer than the limit of {} KiB", source_, number_,
             kLongestLine >> 10);
    }
    // What follows an ending must be in hand, to tell \r from \r\n and the last line from others.
    if (line.size() + 2 < rest.size() || !more) {
      ended = end != rest.end();
      const size_t ending = rest.substr(line.size()).starts_with("\r\n") ? 2 : 1;
      taken_ += line.size() + (ended ? ending : 0);
      return line;
    }
    text_.erase(0, std::exchange(taken_, 0));
    more = file_.ReadInto(text_);
  }
}

bool LineReader::Read(TextLine& line) {
  constexpr std::string_view kFillers{" \t,;|\"\x1a\0", 8};
  while (taken_ < text_.size()) {
    line.number = ++number_;
    std::string_view text = TakeLine(line.ended);
    if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
    if (text.find_first_not_of(kFillers) == std::string_view::npos) continue;
    const std::string_view start = text.substr(text.find_first_not_of(" \t"));
    line.comment = (start.starts_with('#') && !StartsWithCellError(start)) ||
                   start.starts_with('%') || start.starts_with("//");
    if (line.comment) {
      text = start.substr(std::min(start.find_first_not_of(start[0]), start.size()));
      text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
    }
    line.text = text;
    return true;
  }
  return false;
}

}  // namespace rigloop
