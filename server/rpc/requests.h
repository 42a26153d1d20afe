#pragma once

#include <memory>
#include <span>
#include <vector>

#include "rigloop/v1/plants.pb.h"
#include "runtime/program.h"

/// Checks and conversions that the lockstep and real-time streams share. Bad input is an
/// InputError.
namespace rigloop {

void RequireProtocol(int client_version);
void RequireDecisions(std::span<const double> decisions, size_t plants, size_t actions);
std::vector<int> SlotsOf(const google::protobuf::RepeatedPtrField<std::string>& names,
                         const SignalTable& table);

/// Null if the rollout has none.
std::unique_ptr<Actor> ActorFor(const v1::Rollout& rollout, const Program& program);
/// Zero when the guide acts alone.
double AuthorityOf(const v1::Rollout& rollout);

v1::Refusal RefusalOf(const InputError& error);

}  // namespace rigloop
