#include "server/rpc/rigs_service.h"

#include <boost/asio/post.hpp>

#include "server/rpc/rig_streams.h"

namespace rigloop {

std::vector<RigRunner*> RigsService::Matching(const std::string& name) const {
  std::vector<RigRunner*> matching;
  std::vector<std::string> names;
  for (const auto& runner : rigs_.get()) {
    names.push_back(runner->rig().config().settings.name());
    if (name.empty() || name == names.back()) matching.push_back(runner.get());
  }
  if (matching.empty() && !name.empty())
    Refuse("", "the server has no rig '{}'; {}", name, Suggest(name, names));
  return matching;
}

Rig& RigsService::One(const std::string& name) const {
  const std::vector<RigRunner*> matching = Matching(name);
  if (matching.empty()) Refuse("", "the server has no rig; start it as `rigloop serve RIG`");
  if (matching.size() > 1)
    Refuse("", "the server has {} rigs; name one with --rig", matching.size());
  return matching[0]->rig();
}

grpc::ServerUnaryReactor* RigsService::Apply(Context* context, const std::string& name,
                                             v1::RigStatuses* statuses,
                                             const std::function<void(Rig&)>& act) {
  grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
  try {
    const std::vector<RigRunner*> runners = Matching(name);
    const bool acted = act != nullptr;
    for (RigRunner* runner : runners) {
      if (acted) act(runner->rig());
    }
    const auto report = [=] {
      grpc::Status status;
      for (RigRunner* runner : runners) {
        if (acted && !runner->AwaitTick()) {
          status = {grpc::StatusCode::INTERNAL,
                    runner->rig().config().settings.name() +
                        " is not ticking, so its output is unknown; use the physical stop"};
        }
        v1::RigStatus& entry = *statuses->add_rigs() = runner->rig().Status();
        entry.set_best_effort(runner->best_effort());
        if (acted && entry.safe_write_failed()) {
          status = {
              grpc::StatusCode::INTERNAL,
              fmt::format("the safe output could not be written to {} ({}); use the physical stop",
                          entry.name(), entry.fault())};
        }
      }
      reactor->Finish(status);
    };
    acted ? boost::asio::post(waiters_, report) : report();
  } catch (const std::exception& error) {
    reactor->Finish(StatusOf(error));
  }
  return reactor;
}

grpc::ServerUnaryReactor* RigsService::Status(Context* context, const v1::RigChoice* choice,
                                              v1::RigStatuses* statuses) {
  return Apply(context, choice->rig(), statuses, nullptr);
}

grpc::ServerUnaryReactor* RigsService::Stop(Context* context, const v1::RigChoice* choice,
                                            v1::RigStatuses* statuses) {
  return Apply(context, choice->rig(), statuses, &Rig::Stop);
}

// Clearing and tuning need one rig: another's trip may be what keeps someone's hands safe.
grpc::ServerUnaryReactor* RigsService::Clear(Context* context, const v1::RigChoice* choice,
                                             v1::RigStatuses* statuses) {
  return Apply(context, choice->rig(), statuses, [&](Rig& /*rig*/) { One(choice->rig()).Clear(); });
}

grpc::ServerUnaryReactor* RigsService::Tune(Context* context, const v1::TuneRequest* request,
                                            v1::RigStatuses* statuses) {
  return Apply(context, request->rig(), statuses,
               [&](Rig& /*rig*/) { One(request->rig()).Tune(*request); });
}

grpc::ServerWriteReactor<v1::Frames>* RigsService::Watch(Context* /*context*/,
                                                         const v1::WatchRequest* request) {
  return NewWatchStream(std::bind_front(&RigsService::One, this), *request);
}

grpc::ServerBidiReactor<v1::ControlRequest, v1::ControlReply>* RigsService::Control(
    Context* /*context*/) {
  return NewControlStream(std::bind_front(&RigsService::One, this));
}

}  // namespace rigloop
