#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lab/identification/linear/scaled_runs.h"
#include "lab/identification/uncertainty.h"
#include "rigloop/v1/model.pb.h"

namespace rigloop {

/// A model file, and what its fit knows that the file does not say. All is in the log's units.
struct FittedModel {
  v1::Model file;
  Focus focus = Focus::kSimulation;
  int parameter_count = 0;

  /// Its linear part, without the delays. These are the file's first states.
  StateSpace sampled;
  std::vector<int> delays;
  Matrix K;  // A predictor's gain on those states, if one was fitted.
  std::optional<StaticGain> static_gain;

  std::vector<std::string> nonlinearities;
  std::vector<Estimate> estimates;
};

/// A file with no equations yet, whose channels have these standardised offsets. Nothing is known
/// of the plant beyond the inputs that it was given, so those are their ranges.
v1::Model FileWithChannels(const Runs& runs, const ScaledRuns& scaled, const Vector& input_offsets,
                           const Vector& output_offsets);

/// From between standardised channels to between the log's own. Each state is multiplied by its
/// scale.
StateSpace InLogUnits(const StateSpace& model, const ScaledRuns& scaled,
                      const Vector& state_scales);
std::optional<StaticGain> InLogUnits(std::optional<StaticGain> gain, const ScaledRuns& scaled);

/// Adds the parameter, from -1 to 1, of the variation with this index, and returns its name.
std::string AddVariationParameter(v1::Model& file, size_t index);

}  // namespace rigloop
