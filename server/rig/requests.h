#pragma once

#include <span>

#include "core/error.h"
#include "rigloop/v1/plants.pb.h"

/// Checks and conversions that the lockstep and real-time streams share. Bad input is an
/// InputError.
namespace rigloop {

/// Returns its model, in full, or `usual` if it has none.
v1::Model CheckOpening(const v1::Open& open, const v1::Model* usual = nullptr);
void RequireDecisions(std::span<const double> decisions, size_t plants, size_t actions);

/// Zero when the guide acts alone.
double AuthorityOf(const v1::Rollout& rollout);

v1::Refusal RefusalOf(const InputError& error);

}  // namespace rigloop
