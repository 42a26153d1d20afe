#pragma once

#include <filesystem>
#include <fstream>
#include <span>
#include <vector>

#include "rigloop/v1/experiment.pb.h"

/// A checkpoint file is a magic line, the size and CRC-32 of a Checkpoint message, that message,
/// raw float arrays, and their CRC-32. Numbers are little-endian.
namespace rigloop {

void WriteCheckpoint(const std::filesystem::path& path, const v1::Checkpoint& head,
                     const std::vector<std::span<float>>& arrays);

/// Each step throws InputError, naming the file, if it is damaged or from a later release.
class CheckpointReader {
 public:
  explicit CheckpointReader(std::filesystem::path path);

  const v1::Checkpoint& head() const { return head_; }
  /// Refuses a file that is too short for so many numbers, before memory is taken for them.
  void RequireRoomFor(double floats) const;
  void Fill(const std::vector<std::span<float>>& arrays);

 private:
  void Read(void* to, size_t bytes);
  [[noreturn]] void Damaged() const;

  std::filesystem::path path_;
  std::ifstream file_;
  v1::Checkpoint head_;
};

}  // namespace rigloop
