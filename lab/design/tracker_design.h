#pragma once

#include <string>
#include <vector>

#include "lab/design/typical_move.h"
#include "rigloop/v1/program.pb.h"

/// A tracker is built from four blocks, whose signals all begin with `tracker_`:
///   estimator  the state, a constant load on the inputs, and a bias on each untracked output;
///   features   how far the estimate, the last input and the reference are from rest;
///   guide      the input that holds the reference, plus a gain on each feature;
///   move       the latest change of the reference, which scales what an actor sees and adds.
namespace rigloop {

/// What a search may change in a designed controller, by the names of its parameters.
struct Tunables {
  std::vector<std::string> gains;     // Of about unit size, and either sign.
  std::vector<std::string> positive;  // Changed by factors.
  bool filter = false;                // Each entry of the estimator's M, by a factor.
  /// The signals that hold each reference's latest move, on which the gains may depend.
  std::vector<std::string> moves;
};

/// `request` must be complete. @throws InputError if it does not fit the plant.
TypicalMove TypicalMoveFor(const v1::Tracker& request, const Plant& plant);

/// The names of the features, each of which is zero at rest and about 1 in the largest move. The
/// errors come last.
std::vector<std::string> TrackerFeatureNames(const TypicalMove& move, const Ports& ports);

/// The parameter that is the guide's gain from a feature to an input.
std::string TrackerGainName(const std::string& feature, const Ports& ports, int input);

/// Beside another law, a tracker gives only its other blocks.
enum class TrackerGuide { kOwn, kAnother };

/// Adds the estimator, the features and the guide, and with `request.features` an actor's too.
/// Any of its parameters, and an estimator's M, that `controller` already has are kept.
Tunables AddTracker(const v1::Tracker& request, const TypicalMove& move, const Plant& plant,
                    v1::Controller& controller, TrackerGuide guide = TrackerGuide::kOwn);

}  // namespace rigloop
