#pragma once

#include <boost/circular_buffer.hpp>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "client/connection.h"
#include "core/stopwatch.h"
#include "rigloop/v1/rigs.pb.h"

namespace rigloop {

/// Watches all of a rig's signals through one stream, however many pages are open, and keeps the
/// latest few seconds. It reconnects by itself. Any thread may use it.
class RigFeed {
 public:
  using Connect = std::function<Connection()>;

  struct Snapshot {
    std::string problem;  // Why the rest is out of date, if it is.
    std::optional<v1::RigStatus> rig;
    std::string boot_id;  // The ticks start again when this changes.
  };

  /// An empty `rig` is the server's first.
  RigFeed(Connect connect, std::string rig);

  Snapshot Latest() const;
  /// A row for each kept frame after tick `after`: its tick, then `signals`, NaN where absent.
  std::vector<double> FramesAfter(int64_t after, const std::vector<std::string>& signals) const;

 private:
  struct Batch {
    std::shared_ptr<const std::vector<std::string>> signals;
    v1::Frames frames;
  };

  void Follow(const std::stop_token& stop);
  std::vector<std::string> Refresh(const Connection& connection, std::string& rig);

  Connect connect_;
  std::string rig_;
  mutable std::mutex mutex_;  // Guards the next three.
  Snapshot snapshot_{.problem = "connecting to the server"};
  Stopwatch since_status_;
  boost::circular_buffer<Batch> batches_;
  std::jthread thread_;
};

}  // namespace rigloop
