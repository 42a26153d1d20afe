#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace rigloop {

/// The latest `capacity` rows of `width` numbers. Memory is taken as rows arrive.
class Replay {
 public:
  Replay(int width, int64_t capacity) : width_(width), capacity_(capacity) {}

  /// The row to fill. It replaces the oldest once the replay is full.
  std::span<float> Add();

  const float* operator[](int64_t index) const {
    return &chunks_[index / kChunkRows][(index % kChunkRows) * width_];
  }
  int64_t size() const { return std::min(added_, capacity_); }
  int64_t added() const { return added_; }

  /// Makes room for the rows of a replay to which `added` were added. Fill them through Stored.
  void Restore(int64_t added);
  /// The memory of all the rows.
  std::vector<std::span<float>> Stored();

 private:
  static constexpr int64_t kChunkRows = 4096;

  void Grow();

  int64_t width_;
  int64_t capacity_;
  int64_t added_ = 0;
  std::vector<std::vector<float>> chunks_;
};

}  // namespace rigloop
