#pragma once

#include <string>
#include <vector>

#include "lab/verification/verdict.h"
#include "rigloop/v1/experiment.pb.h"

/// Judges a policy on its experiment's model, over all the model's ranges. The moves and loads are
/// those of the experiment's `spec`; without one, the moves are steps as large as its task's. The
/// same policy always gets the same verdict.
namespace rigloop {

/// @throws InputError on a key under `spec` if that does not fit the model.
Verdict Verify(const v1::Policy& policy);

/// A quicker search for instability alone. Returns how the loop is unstable, or an empty string.
std::string FindInstability(const v1::Policy& policy);

/// @throws InputError, saying how, if Verify would call the policy unstable.
void RequireStable(const v1::Policy& policy);

/// The parameters whose ranges an H-infinity certificate for `model` says nothing of.
std::vector<std::string> RangesOutsideCertificate(const v1::Model& model);

}  // namespace rigloop
