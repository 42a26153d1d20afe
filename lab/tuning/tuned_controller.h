#pragma once

#include <memory>
#include <span>

#include "core/dense_network.h"
#include "lab/design/tracker_design.h"
#include "runtime/flat/lane_machine.h"

namespace rigloop {

/// An actor that runs in lanes, from its observation to its decision, and learns as it runs
/// backwards.
class TunedActor : public Kernel {
 public:
  /// The parameters must stay where they are while it runs.
  virtual void Use(std::span<const float> parameters) = 0;
  /// By the parameters, summed over every Backward and every lane until its user clears it.
  virtual std::span<float> gradient() = 0;
};

/// A designed controller, and the weights by which a search changes it. All-zero weights leave it
/// as it is: a gain moves by its weight, and any other value by the exponential of its weight.
class TunedController {
 public:
  TunedController(v1::Controller controller, Tunables tunables);

  int weight_count() const { return static_cast<int>(start_.size()); }
  /// The values are the gains, the positive parameters, and then the filter's M by columns.
  Vector ValuesAt(const Vector& weights) const;
  /// From a gradient by the values to one by the weights.
  Vector ByWeights(const Vector& by_values, const Vector& weights) const;
  v1::Controller At(const Vector& weights) const;

  const v1::Controller& controller() const { return controller_; }
  const Tunables& tunables() const { return tunables_; }
  /// The names of the parameters, which are the first values.
  const std::vector<std::string>& names() const { return names_; }

 private:
  v1::Controller controller_;
  Tunables tunables_;
  std::vector<std::string> names_;
  Vector start_;
};

}  // namespace rigloop
