#pragma once

#include <cmath>
#include <filesystem>
#include <string>

#include "client/connection.h"
#include "lab/experiments/experiment.h"
#include "lab/experiments/trial.h"
#include "tests/support/matchers.h"

namespace rigloop::testing {

/// A server process, and a way to run trials on it.
struct ServedPlants {
  TrialResult Run(const Experiment& experiment, const std::string& trial,
                  const v1::Actor* actor = nullptr) const {
    return RunTrial(plants, experiment.settings, experiment.controller, actor,
                    TrialNamed(experiment.settings, trial));
  }

  double Figure(const Experiment& experiment, const std::string& trial, const std::string& figure,
                const v1::Actor* actor = nullptr) const {
    return Run(experiment, trial, actor).figures.at(figure).value_or(NAN);
  }

  ServerProcess server;
  PlantAccess plants{Connection({server.address()})};
};

/// A discrete model file with one input, u, and one output, y.
inline std::string ModelText(const std::string& matrices, const std::string& rest = "") {
  return "sample_time = 0.1\ninputs = [{name = 'u', min = -50, max = 50}]\noutputs = ['y']\n"
         "[state_space]\ndomain = 'discrete'\n" +
         matrices + "\n" + rest;
}

/// `rigloop train --json` into a folder of its own.
struct TrainedRun {
  explicit TrainedRun(const std::string& experiment, const Arguments& overrides = {}) {
    Arguments arguments{"train", experiment, "--out", path, "--json"};
    for (const std::string& assignment : overrides) {
      arguments.insert(arguments.end(), {"--set", assignment});
    }
    outcome = Rigloop(arguments);
  }

  double Figure(const std::string& trial, const std::string& figure,
                const std::string& contender = "learned") const {
    return outcome.Json()["trials"].at(trial).at(contender).at(figure);
  }

  TempFolder folder;
  std::string path = folder / "run";
  Outcome outcome;
};

}  // namespace rigloop::testing
