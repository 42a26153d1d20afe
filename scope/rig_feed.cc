#include "scope/rig_feed.h"

#include <cmath>

#include "client/rigs.h"
#include "core/limits.h"

namespace rigloop {
namespace {

constexpr size_t kKeptBatches = 500;  // The server sends one every 20 ms.
constexpr std::chrono::duration<double> kStatusEvery{0.2};
constexpr double kSilenceS = 3;

}  // namespace

RigFeed::RigFeed(Connect connect, std::string rig)
    : connect_(std::move(connect)), rig_(std::move(rig)), batches_(kKeptBatches) {
  thread_ = std::jthread([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      try {
        Follow(stop);
      } catch (const std::exception& error) {
        const std::scoped_lock lock(mutex_);
        snapshot_.problem = error.what();
      }
      std::this_thread::sleep_for(kStatusEvery);
    }
  });
}

void RigFeed::Follow(const std::stop_token& stop) {
  const Connection connection = connect_();
  std::string rig = rig_;
  std::unique_ptr<RigWatch> watch;
  auto watched = std::make_shared<const std::vector<std::string>>();
  while (!stop.stop_requested()) {
    const std::vector<std::string> signals = Refresh(connection, rig);
    if (signals.empty()) {
      std::this_thread::sleep_for(kStatusEvery);
      continue;
    }
    // A program's signals come and go with each episode, so only a new name needs a new stream.
    const auto is_new = [&](const auto& name) { return !std::ranges::contains(*watched, name); };
    std::unique_ptr<RigWatch> next;
    if (std::ranges::any_of(signals, is_new))
      next = std::make_unique<RigWatch>(connection, rig, signals);
    // The old stream is read on while the new one starts, so that no frame falls between them.
    for (const Stopwatch reading; watch && reading.seconds() < kStatusEvery.count();) {
      Batch batch{watched, watch->Next()};
      const std::scoped_lock lock(mutex_);
      batches_.push_back(std::move(batch));
    }
    if (!next) continue;
    watch = std::move(next);
    watched = std::make_shared<const std::vector<std::string>>(signals);
  }
}

std::vector<std::string> RigFeed::Refresh(const Connection& connection, std::string& rig) {
  v1::RigStatuses statuses = RigStatus(connection, rig);
  const std::scoped_lock lock(mutex_);
  if (snapshot_.boot_id != connection.description().boot_id()) batches_.clear();
  snapshot_ = {.boot_id = connection.description().boot_id()};
  since_status_ = {};
  if (statuses.rigs().empty()) return {};
  auto& signals = *snapshot_.rig.emplace(statuses.rigs(0)).mutable_signals();
  while (signals.size() > limits::kObservations) signals.RemoveLast();
  rig = statuses.rigs(0).name();
  return {signals.begin(), signals.end()};
}

RigFeed::Snapshot RigFeed::Latest() const {
  const std::scoped_lock lock(mutex_);
  Snapshot snapshot = snapshot_;
  if (snapshot.problem.empty() && since_status_.seconds() > kSilenceS)
    snapshot.problem = "the server has stopped answering";
  return snapshot;
}

std::vector<double> RigFeed::FramesAfter(int64_t after,
                                         const std::vector<std::string>& signals) const {
  std::vector<double> rows;
  const std::scoped_lock lock(mutex_);
  for (const auto& [watched, frames] : batches_) {
    if (frames.ticks().empty() || *frames.ticks().rbegin() <= after) continue;
    const int width = static_cast<int>(watched->size());
    std::vector<int> columns;
    columns.reserve(signals.size());
    for (const std::string& name : signals)
      columns.push_back(static_cast<int>(std::ranges::find(*watched, name) - watched->begin()));
    for (int row = 0; row < frames.ticks_size(); ++row) {
      if (frames.ticks(row) <= after) continue;
      after = frames.ticks(row);
      rows.push_back(static_cast<double>(after));
      for (const int column : columns)
        rows.push_back(column < width ? frames.values(row * width + column) : NAN);
    }
  }
  return rows;
}

}  // namespace rigloop
