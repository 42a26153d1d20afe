#pragma once

#include <thread>
#include <utility>

#include "client/channel.h"
#include "core/stopwatch.h"

namespace rigloop {

/// A stream that throws when it breaks, and is cancelled when destroyed. No public header includes
/// this one.
template <typename GrpcStream>
class ClientStream {
 public:
  /// `prepare` takes the channel, a context and a queue, and returns the stub's stream.
  template <typename Prepare>
  ClientStream(Connection connection, const Prepare& prepare)
      : connection_(std::move(connection)),
        stream_(prepare(connection_.channel().grpc, &context_, &queue_)) {
    stream_->StartCall(this);
    if (!Await()) End();
  }
  ClientStream(const ClientStream&) = delete;
  ClientStream& operator=(const ClientStream&) = delete;
  ~ClientStream() {
    context_.TryCancel();
    End();
    queue_.Shutdown();
    Await();
  }

  template <typename Request>
  void Write(const Request& request) {
    connection_.channel().RequireFits(request);
    if (!ended_) stream_->Write(request, this);
    if (ended_ || !Await()) Fail();
  }

  /// Falling asleep and waking take as long as a nearby server does. So while replies come that
  /// quickly, this polls for them.
  template <typename Reply>
  void Read(Reply& reply) {
    if (ended_) Fail();
    stream_->Read(&reply, this);
    const Stopwatch stopwatch;
    if (!Await(quick_ ? kQuickS : 0)) Fail();
    quick_ = stopwatch.seconds() < kQuickS;
  }

 private:
  static constexpr double kQuickS = 300e-6;

  /// For the one operation that is under way. Returns whether it succeeded.
  bool Await(double poll_s = 0) {
    void* tag = nullptr;
    bool ok = false;
    for (const Stopwatch stopwatch; stopwatch.seconds() < poll_s; std::this_thread::yield()) {
      if (queue_.AsyncNext(&tag, &ok, gpr_time_0(GPR_CLOCK_MONOTONIC)) ==
          grpc::CompletionQueue::GOT_EVENT)
        return ok;
    }
    return queue_.Next(&tag, &ok) && ok;
  }

  void End() {
    if (std::exchange(ended_, true)) return;
    stream_->Finish(&status_, this);
    Await();
  }

  [[noreturn]] void Fail() {
    End();
    connection_.channel().Fail(status_);
  }

  Connection connection_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<GrpcStream> stream_;
  grpc::Status status_;
  bool ended_ = false;
  bool quick_ = true;
};

}  // namespace rigloop
