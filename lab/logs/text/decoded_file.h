#pragma once

#include <iconv.h>

#include <filesystem>
#include <fstream>
#include <memory>
#include <string>

namespace rigloop {

/// A text file as UTF-8, a block at a time, whichever encoding libmagic finds it to have.
class DecodedFile {
 public:
  /// @throws InputError if it cannot be read.
  explicit DecodedFile(const std::filesystem::path& path);

  /// Adds the next block to `text`, with U+FFFD for a byte that means nothing. False at the end.
  /// @throws InputError past the limit on a file's size.
  bool ReadInto(std::string& text);

 private:
  bool ReadBytes();

  std::string source_;
  std::ifstream file_;
  size_t size_ = 0;
  std::string bytes_;  // Read, and not yet decoded.
  std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)> decoder_{nullptr, iconv_close};
};

}  // namespace rigloop
