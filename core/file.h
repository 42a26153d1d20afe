#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "core/limits.h"

namespace rigloop {

/// @throws InputError if the file cannot be read or holds more than `most_bytes`.
std::string ReadFile(const std::filesystem::path& path, size_t most_bytes = limits::kFileBytes);

/// A file that appears under its name whole or not at all, whatever happens to the process or disk.
/// Failures throw std::system_error and leave any earlier file of that name as it was.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void Write(std::string_view bytes);
  void Commit();

 private:
  [[noreturn]] void Fail() const;

  std::filesystem::path path_;
  std::filesystem::path partial_;  // Empty once committed, and for a device or pipe.
  int descriptor_ = -1;
};

void WriteFile(const std::filesystem::path& path, std::string_view contents);

/// Where rigloop keeps what it writes without being asked: $XDG_STATE_HOME/rigloop.
std::filesystem::path StateFolder();

/// Returns false, with errno set, if not all could be written.
bool WriteAll(int descriptor, std::string_view bytes);

}  // namespace rigloop
