#include "client/rig_control.h"

#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <thread>

#include "client/channel.h"
#include "core/periodic.h"
#include "rigloop/v1/rigs.grpc.pb.h"

namespace rigloop {
namespace {

using namespace std::chrono_literals;

/// A fifth of the shortest lease.
constexpr auto kRenewEvery = 100ms;
constexpr auto kWatchEvery = 10ms;
/// Past this, the reader stops reading, and the server drops frames and counts them.
constexpr int64_t kMostQueuedValues = int64_t{1} << 24;

std::string HolderName() {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  return fmt::format("{} (process {} on {})", program_invocation_short_name, ::getpid(),
                     host.data());
}

}  // namespace

/// One thread reads at the rig's pace, so that what the caller sees is never a stale backlog, and
/// another renews the lease.
class RigControl::Stream {
 public:
  explicit Stream(Connection connection)
      : connection_(std::move(connection)),
        stream_(v1::Rigs::Stub(connection_.channel().grpc).Control(&context_)),
        reader_([this] { ReadAll(); }) {}

  ~Stream() {
    renewer_ = {};
    // The server closes the stream once the rig is safe and free, so the next client need not
    // retry.
    stream_->WritesDone();
    std::unique_lock lock(mutex_);
    leaving_ = true;
    changed_.notify_all();
    changed_.wait_for(lock, 3s, [this] { return closed_; });
    lock.unlock();
    context_.TryCancel();
    reader_.join();
    if (!status_) stream_->Finish();
  }

  /// Also ends any episode while `interrupted` is true, even if the caller is stuck in a write.
  void KeepRenewing(std::function<bool()> interrupted) {
    renewer_ = Periodically(kWatchEvery,
                            [this, interrupted = std::move(interrupted), waited = 0ms]() mutable {
                              v1::ControlRequest request;
                              if (interrupted()) request.set_end(true);
                              waited += kWatchEvery;
                              if (waited < kRenewEvery && !request.has_end()) return;
                              waited = 0ms;
                              Write(request);
                            });
  }

  /// A failure shows at the next wait, with the server's reason.
  void Write(const v1::ControlRequest& request) {
    connection_.channel().RequireFits(request);
    const std::scoped_lock lock(write_mutex_);
    if (!status_) stream_->Write(request);
  }

  v1::ControlReply Ask(const v1::ControlRequest& request) {
    Write(request);
    std::optional<v1::ControlReply> answer;
    while (!answer) answer = Take(answers_, 1s);
    if (answer->has_refusal())
      throw InputError(answer->refusal().key(), answer->refusal().reason());
    return *std::move(answer);
  }

  /// Frames, or the end of an episode.
  std::optional<v1::ControlReply> NextEvent(std::chrono::milliseconds patience) {
    return Take(events_, patience);
  }

  bool HasFrames() {
    const std::scoped_lock lock(mutex_);
    return !events_.empty() && events_.front().has_frames();
  }

 private:
  std::optional<v1::ControlReply> Take(std::deque<v1::ControlReply>& queue,
                                       std::chrono::milliseconds patience) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, patience, [&] { return !queue.empty() || closed_; }))
      return std::nullopt;
    if (queue.empty()) {
      const std::scoped_lock writing(write_mutex_);
      if (!status_) status_ = stream_->Finish();
      connection_.channel().Fail(*status_);
    }
    v1::ControlReply reply = std::move(queue.front());
    queue.pop_front();
    queued_values_ -= reply.frames().values_size();
    changed_.notify_all();
    return reply;
  }

  void ReadAll() {
    for (v1::ControlReply reply; stream_->Read(&reply);) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return queued_values_ < kMostQueuedValues || leaving_; });
      queued_values_ += reply.frames().values_size();
      (reply.has_frames() || reply.has_ended() ? events_ : answers_).push_back(std::move(reply));
      reply = {};
      lock.unlock();
      changed_.notify_all();
    }
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }

  Connection connection_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::ControlRequest, v1::ControlReply>> stream_;
  std::mutex write_mutex_;
  std::optional<grpc::Status> status_;
  std::mutex mutex_;  // Guards what follows.
  std::condition_variable changed_;
  std::deque<v1::ControlReply> answers_, events_;
  int64_t queued_values_ = 0;
  bool closed_ = false;
  bool leaving_ = false;
  std::jthread reader_, renewer_;
};

RigControl::RigControl(const Connection& connection, const std::string& rig, const v1::Open& open,
                       std::function<bool()> interrupted)
    : stream_(std::make_unique<Stream>(connection)) {
  v1::ControlRequest request;
  v1::Acquire& acquire = *request.mutable_acquire();
  acquire.set_rig(rig);
  acquire.set_holder(HolderName());
  *acquire.mutable_open() = open;
  acquire.mutable_open()->set_protocol_version(open.protocol_version());
  layout_ = stream_->Ask(request).layout();
  stream_->KeepRenewing(std::move(interrupted));
}

RigControl::~RigControl() = default;

int64_t RigControl::Begin(const v1::Begin& begin) {
  v1::ControlRequest request;
  *request.mutable_begin() = begin;
  const int64_t weights = stream_->Ask(request).weights();
  running_ = !begin.rehearse_only();
  return weights;
}

int64_t RigControl::Swap(const v1::Actor& actor) {
  v1::ControlRequest request;
  *request.mutable_swap() = actor;
  return stream_->Ask(request).weights();
}

void RigControl::End() {
  v1::ControlRequest request;
  request.set_end(true);
  stream_->Write(request);
}

std::optional<v1::Frames> RigControl::NextFrames() {
  while (running_) {
    std::optional<v1::ControlReply> event = stream_->NextEvent(1s);
    if (!event) continue;
    if (event->has_frames()) return std::move(*event->mutable_frames());
    ended_ = event->ended();
    running_ = false;
  }
  return std::nullopt;
}

std::optional<RigControl::Frame> RigControl::NewestFrame() {
  Frame frame{.skipped = -1};
  do {
    const std::optional<v1::Frames> frames = NextFrames();
    if (!frames) return std::nullopt;
    frame.tick = *frames->ticks().rbegin();
    frame.values.assign(frames->values().end() - frames->values_size() / frames->ticks_size(),
                        frames->values().end());
    frame.skipped += frames->ticks_size() + frames->dropped();
  } while (stream_->HasFrames());
  return frame;
}

void RigControl::Command(int64_t frame_tick, std::span<const double> decisions) {
  v1::ControlRequest request;
  request.mutable_command()->set_tick(frame_tick);
  request.mutable_command()->mutable_decisions()->Assign(decisions.begin(), decisions.end());
  stream_->Write(request);
}

void RigControl::Start(const v1::Rollout& rollout) {
  v1::Begin begin;
  *begin.mutable_rollout() = rollout;
  Begin(begin);
}

v1::Episodes RigControl::Finish() {
  v1::Episodes episodes;
  v1::Episodes::Episode& episode = *episodes.add_episodes();
  while (const std::optional<v1::Frames> frames = NextFrames())
    episode.mutable_frames()->MergeFrom(frames->values());
  episode.set_ending(ended_.ending());
  episode.set_reason(ended_.reason());
  return episodes;
}

}  // namespace rigloop
