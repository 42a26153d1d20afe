#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/random.h"
#include "core/state_space.h"

namespace rigloop {

/// x' = (A + H F E) x + B u + B_w w, with the norm of F at most 1.
struct Perturbations {
  struct Uncertainty {
    Matrix H, E;
  };

  std::optional<Matrix> disturbance;  // B_w
  std::optional<Uncertainty> uncertainty;
};

struct TracedStep;

/// A plant's equations with their present state. Clones are independent and cheap.
class Model {
 public:
  virtual ~Model() = default;

  virtual std::unique_ptr<Model> Clone() const = 0;

  /// Draws the parameters of a new episode. The plant starts at rest with its tracked outputs at
  /// `rest`, or if that is empty, in the model's own initial state.
  /// @throws InputError if the plant cannot rest there.
  virtual void Reset(Random& random, std::span<const double> rest) = 0;

  /// The inputs that have held the plant where the latest Reset put it.
  virtual void RestingInputs(std::span<double> inputs) const { std::ranges::fill(inputs, 0.0); }

  /// Until the next Reset, stops what moves the plant by itself: its random forces and its clock.
  virtual void Quieten() {}

  /// Holds `inputs` for one sample time. Does not allocate.
  virtual void Step(std::span<const double> inputs, Random& random) = 0;

  virtual void Measure(std::span<double> outputs) const = 0;

  /// The numbers that Step carries from one sample to the next. A model that shows them can be
  /// differentiated; see jacobians.h.
  virtual std::span<double> State() { return {}; }

  /// Does on symbols what Step and Measure do, so that many plants run at once and backwards too.
  /// A model that returns false is differentiated by differences instead.
  virtual bool Trace(TracedStep& /*step*/) const { return false; }
  /// The numbers that Trace needs, and that a Reset may change.
  virtual std::vector<double> Coefficients() const { return {}; }

  /// What SlopesOf gives, from a model that knows better than the differences of its Step.
  virtual std::optional<StateSpace> OwnSlopes(const Vector& /*widths*/) const { return {}; }

  /// What robust designs allow for, in the domain and coordinates of Linearise.
  virtual Perturbations perturbations() const { return {}; }

  /// The linear model that designs use: nominal parameters, about the channels' offsets.
  virtual StateSpace Linearise() const = 0;
};

}  // namespace rigloop
