#include "agents/replay.h"

namespace rigloop {

std::span<float> Replay::Add() {
  const int64_t index = added_++ % capacity_;
  Grow();
  return std::span(chunks_[index / kChunkRows]).subspan((index % kChunkRows) * width_, width_);
}

void Replay::Restore(int64_t added) {
  added_ = added;
  Grow();
}

std::vector<std::span<float>> Replay::Stored() {
  std::vector<std::span<float>> stored;
  for (int64_t first = 0; first < size(); first += kChunkRows) {
    stored.emplace_back(chunks_[first / kChunkRows].data(),
                        std::min(kChunkRows, size() - first) * width_);
  }
  return stored;
}

void Replay::Grow() {
  while (std::ssize(chunks_) * kChunkRows < size()) chunks_.emplace_back(kChunkRows * width_);
}

}  // namespace rigloop
