#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rigloop/v1/model.pb.h"

namespace rigloop {

struct NewExperimentRequest {
  std::string name;
  std::string model_source;  // A built-in name, or the path from the experiment to the model.
  std::string method = "td3";
  std::optional<double> step;
  std::optional<std::string> spec;  // A built-in name or a path. It takes the place of `step`.
};

std::vector<std::string> MethodNames();

/// A commented experiment file whose baseline, scaling and reward follow from the model, and from
/// any specification.
/// @throws InputError if the method is unknown or cannot control this model.
std::string NewExperiment(const v1::Model& model, const NewExperimentRequest& request);

}  // namespace rigloop
