#pragma once

#include <string>
#include <vector>

#include "lab/identification/fitted_model.h"
#include "lab/identification/validation.h"

namespace rigloop {

struct ModelVerdict {
  /// It begins with good, doubtful, unchecked, fair, poor or unstable. Only good has no warning.
  std::string text;
  /// At most one says what to record instead, and that one comes first.
  std::vector<std::string> warnings;
};

ModelVerdict VerdictOn(const FittedModel& fitted, const Validation& validation, const Runs& runs);

}  // namespace rigloop
