#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "lab/logs/text/decoded_file.h"

namespace rigloop {

struct TextLine {
  int number = 0;
  bool comment = false;
  bool ended = true;  // Only a last line may lack its ending.
  std::string text;   // Without its comment marks.
};

/// The lines of a text file that hold anything but separators. Memory does not grow with the file.
class LineReader {
 public:
  /// @throws InputError if the file cannot be read or is not text.
  explicit LineReader(const std::filesystem::path& path);

  /// The first lines, from which to judge the kind of file, until Next is called.
  std::span<const TextLine> opening() const { return opening_; }
  /// False at the end.
  /// @throws InputError past the limits on a line's length or a file's size.
  bool Next(TextLine& line);

 private:
  bool Read(TextLine& line);
  std::string_view TakeLine(bool& ended);

  std::string source_;
  DecodedFile file_;
  std::string text_;
  size_t taken_ = 0;  // Of `text_`.
  int number_ = 0;
  std::vector<TextLine> opening_;
  size_t replayed_ = 0;
};

}  // namespace rigloop
