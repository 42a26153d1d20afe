#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "rigloop/v1/rigs.pb.h"

namespace rigloop {

/// A CSV file that grows by whole rows, so that it can be read whenever its writer dies. Until
/// Complete is called, a file of the same name plus ".incomplete" lies beside it.
class Recording {
 public:
  Recording(std::filesystem::path path, const std::vector<std::string>& columns);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  /// Missing ticks are marked by a comment line. @throws std::system_error if the disk is full.
  void Append(const v1::Frames& frames);
  void Complete();

  int64_t rows() const { return rows_; }
  int64_t missing() const { return missing_; }

 private:
  void Write(const std::string& text);

  std::filesystem::path path_;
  std::filesystem::path marker_;  // Empty for a pipe or device.
  int descriptor_ = -1;
  size_t columns_;
  int64_t bytes_ = 0;
  int64_t rows_ = 0;
  int64_t missing_ = 0;
  int64_t last_tick_ = 0;
};

}  // namespace rigloop
