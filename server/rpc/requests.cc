#include "server/rpc/requests.h"

#include <cmath>

#include "proto/program.h"
#include "proto/wire.h"

namespace rigloop {

void RequireProtocol(int client_version) {
  if (client_version == kProtocolVersion) return;
  Refuse("protocol_version", "the client speaks version {}, but this server speaks version {}",
         client_version, kProtocolVersion);
}

void RequireDecisions(std::span<const double> decisions, size_t plants, size_t actions) {
  if (decisions.size() != plants * actions) {
    Refuse("decisions", "has {} values, but needs {} ({} plants with {} each)", decisions.size(),
           plants * actions, plants, actions);
  }
  for (size_t i = 0; i < decisions.size(); ++i) {
    if (std::isfinite(decisions[i])) continue;
    Refuse(IndexedKey("decisions", i), "is {}; it must be a finite number", decisions[i]);
  }
}

std::vector<int> SlotsOf(const google::protobuf::RepeatedPtrField<std::string>& names,
                         const SignalTable& table) {
  if (names.size() > limits::kSignals) {
    Refuse("signals", "has {} names; the limit is {}", names.size(), limits::kSignals);
  }
  std::vector<int> slots;
  for (const std::string& name : names) {
    slots.push_back(Within("signals", [&] { return table.SlotOf(name); }));
  }
  return slots;
}

std::unique_ptr<Actor> ActorFor(const v1::Rollout& rollout, const Program& program) {
  if (!rollout.has_actor()) return nullptr;
  return Within("actor",
                [&] { return ActorOf(rollout.actor(), program.controller().actor_ports()); });
}

double AuthorityOf(const v1::Rollout& rollout) {
  const bool acts = rollout.has_actor() || rollout.uniform() || rollout.noise() > 0;
  return acts ? rollout.actor().authority() : 0;
}

v1::Refusal RefusalOf(const InputError& error) {
  v1::Refusal refusal;
  refusal.set_key(error.key());
  refusal.set_reason(error.reason());
  return refusal;
}

}  // namespace rigloop
