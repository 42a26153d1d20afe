#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/ports.h"
#include "plant_sim/model.h"
#include "plant_sim/parameters.h"

namespace rigloop {

/// A model file's `[nonlinear]`.
struct ExpressionModelConfig {
  struct Formula {
    std::string name;
    std::string text;
  };

  Domain domain = Domain::kContinuous;
  std::optional<int> substeps;
  std::vector<Formula> states;  // The derivative or next value of each.
  std::vector<Range> initial_state;
  std::vector<Formula> signals;
  std::vector<Formula> outputs;
};

/// @throws InputError on a key under `nonlinear` or `parameters`.
std::unique_ptr<Model> MakeExpressionModel(const Ports& ports, const ExpressionModelConfig& config,
                                           const Parameters& parameters);

}  // namespace rigloop
