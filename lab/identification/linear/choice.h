#pragma once

#include "lab/identification/linear/structure_search.h"

namespace rigloop {

struct Chosen {
  Candidate model;
  /// How far off, as a share, the static gain of the best model with drift is. The log cannot tell
  /// them apart.
  double gain_in_doubt = 0;
  /// The best model with the quickest drift that leaves its static gain determined, if its errors
  /// drift and are not white. What is left of them may be a nonlinearity's.
  std::optional<Candidate> wary;
};

/// How far apart the static gains of two simulations are, as a share.
double GainGap(const Candidate& one, const Candidate& other);

/// The finished simulation model to keep, of those that `search` tried on `runs`, with the drift
/// that it should be fitted with.
///
/// A model whose errors are white, once drift is allowed for, is right. Otherwise none is, and
/// cross-validation may flatter one. The ForwardTest then decides between the best with drift, the
/// best without it, and ARX.
Chosen ChooseSimulation(const StructureSearch& search, const ScaledRuns& runs, bool order_given);

}  // namespace rigloop
