#include "lab/identification/nonlinear/block_equations.h"

#include <fmt/ranges.h>

#include "compile/values.h"

namespace rigloop {
namespace {

/// Signals named `drive_` and `motion_` are the core's standardised inputs and outputs, from rest.
class EquationWriter {
 public:
  EquationWriter(const BlockModel& model, const Speller& spell, InputFlaws flaws)
      : model_(model),
        ports_(model.ports()),
        runs_(model.runs()),
        spell_(spell),
        flaws_(flaws),
        changes_(model.order()) {
    equations_.set_domain(v1::DISCRETE);
    for (int k = 0; k < model.order(); ++k) AddState(CoreState(k), "");
    std::vector<std::vector<std::string>> motions(ports_.outputs.size()), next_motions = motions;
    for (int place = 0; place < std::ssize(model.coefficients()); ++place) {
      const auto& entry = model.coefficients()[place].entry;
      if (!entry) continue;
      const std::string source = entry->matrix == 'b' ? "drive_" + ports_.inputs[entry->column].name
                                                      : CoreState(entry->column);
      const std::string times = spell(place) == "1" ? "" : spell(place) + "*";
      (entry->matrix == 'c' ? motions : changes_)[entry->row].push_back(times + source);
      if (entry->matrix == 'c')
        next_motions[entry->row].push_back(fmt::format("{}next_{}", times, source));
    }
    for (int j = 0; j < ports_.output_count(); ++j)
      AddSignal(Motion(j), fmt::to_string(fmt::join(motions[j], " + ")));
    for (int j = 0; j < ports_.output_count(); ++j) AddOutput(j);
    for (int i = 0; i < ports_.input_count(); ++i) AddDrive(i);
    SetNextStates(next_motions);
  }

  const v1::Nonlinear& equations() const { return equations_; }

 private:
  static std::string CoreState(int k) { return fmt::format("core{}", k + 1); }
  std::string Motion(int output) const { return "motion_" + ports_.outputs[output].name; }
  std::string Named(const std::string& name) const { return spell_(model_.PlaceOf(name)); }
  std::string Of(Block block, const std::string& part = "") const {
    return Named(block.Name(ports_) + part);
  }

  void AddState(const std::string& name, const std::string& change) {
    v1::Nonlinear::State& state = *equations_.add_states();
    state.set_name(name);
    state.set_change(change);
  }

  std::string AddSignal(const std::string& name, const std::string& value) {
    v1::Nonlinear::Formula& signal = *equations_.add_signals();
    signal.set_name(name);
    signal.set_value(value);
    return name;
  }

  /// Powers of a signal stop growing where the log ends, since nothing is known past there.
  std::string WithinLog(Block block, const std::string& signal) {
    const Channel& channel = (block.on_input() ? ports_.inputs : ports_.outputs)[block.channel];
    const auto [low, high] = ExtentOf(block.on_input() ? runs_.u : runs_.y, block.channel);
    const std::string rest = Named("rest_" + channel.name);
    return AddSignal(block.Name(ports_) + "_of",
                     fmt::format("clamp({0}, min({1:.4g} - {3}, 0), max({2:.4g} - {3}, 0))", signal,
                                 low, high, rest));
  }

  std::string Curved(Block block, const std::string& signal) {
    if (!model_.Has(block)) return signal;
    const std::string known = AddSignal(block.Name(ports_) + "_from", signal);
    return fmt::format("({0} + {1}^2*({2} + {3}*{1}))", known, WithinLog(block, known),
                       Of(block, "_square"), Of(block, "_cube"));
  }

  /// What follows stays put until the signal has crossed the gap.
  std::string BehindGap(Block block, const std::string& signal) {
    if (!model_.Has(block)) return signal;
    const std::string name = block.Name(ports_);
    const std::string pushed = AddSignal(name + "_from", signal);
    AddState(name + "_before", name + "_now");
    return AddSignal(name + "_now", fmt::format("clamp({0}_before, {1} - {2}, {1} + {2})", name,
                                                pushed, Of(block)));
  }

  std::string Saturated(Block block, const std::string& signal) const {
    if (!model_.Has(block)) return signal;
    return fmt::format("clamp({}, {}, {})", signal, Of(block, "_low"), Of(block, "_high"));
  }

  bool NeedsChange(int output) const {
    return model_.Has({Block::kFriction, output}) || model_.Has({Block::kDamper, output});
  }

  /// An output's latest change is a state of its own, so that a design sees a rate's slope as
  /// damping.
  void SetNextStates(const std::vector<std::vector<std::string>>& next_motions) {
    const auto set = [&](const std::string& name, const std::string& value) {
      std::ranges::find(*equations_.mutable_states(), name, &v1::Nonlinear::State::name)
          ->set_change(value);
    };
    for (int k = 0; k < model_.order(); ++k) {
      set(CoreState(k),
          AddSignal("next_" + CoreState(k), fmt::to_string(fmt::join(changes_[k], " + "))));
    }
    for (int j = 0; j < ports_.output_count(); ++j) {
      if (!NeedsChange(j)) continue;
      set("change_" + ports_.outputs[j].name,
          fmt::format("{} - {}", fmt::join(next_motions[j], " + "), Motion(j)));
    }
  }

  void AddOutput(int j) {
    const std::string& name = ports_.outputs[j].name;
    const std::string rate = "change_" + name;
    if (NeedsChange(j)) AddState(rate, "");
    if (const Block spring{Block::kSpring, j}; model_.Has(spring)) {
      const std::string stretch = WithinLog(spring, Motion(j));
      for (int k = 0; k < model_.order(); ++k) {
        changes_[k].push_back(fmt::format("{0}^2*({1} + {2}*{0})", stretch,
                                          Of(spring, fmt::format("_square{}", k + 1)),
                                          Of(spring, fmt::format("_cube{}", k + 1))));
      }
    }
    if (const Block damper{Block::kDamper, j}; model_.Has(damper)) {
      double quickest = 0;
      for (const Matrix& y : runs_.y) {
        quickest = std::max(
            quickest,
            (y.row(j).tail(y.cols() - 1) - y.row(j).head(y.cols() - 1)).cwiseAbs().maxCoeff());
      }
      const std::string speed = AddSignal(damper.Name(ports_) + "_of",
                                          fmt::format("clamp({}/{:.4g}, -1, 1)", rate, quickest));
      for (int k = 0; k < model_.order(); ++k) {
        changes_[k].push_back(
            fmt::format("{1}*{0}*abs({0})", speed, Of(damper, fmt::format("_square{}", k + 1))));
      }
    }
    const std::string moved =
        BehindGap({Block::kOutputBacklash, j}, Curved({Block::kOutputCurve, j}, Motion(j)));
    v1::Nonlinear::Formula& output = *equations_.add_outputs();
    output.set_name(name);
    output.set_value(
        fmt::format("{} + {}*{}", runs_.y_scale.mean[j], runs_.y_scale.deviation[j],
                    Saturated({Block::kOutputSaturation, j},
                              fmt::format("({} + {})", Named("rest_" + name), moved))));
  }

  std::string FrictionAt(Block block, const std::string& rate) const {
    return fmt::format("{0}*tanh({1}*{2}/({0} + 1e-9))", Of(block), rate, Of(block, "_slope"));
  }

  void AddDrive(int i) {
    const std::string& name = ports_.inputs[i].name;
    const double mean = runs_.u_scale.mean[i];
    const double deviation = runs_.u_scale.deviation[i];
    std::string drive = fmt::format("({} - {})/{}", name, mean, deviation);
    if (flaws_ == InputFlaws::kInEquations) {
      drive = Saturated({Block::kInputSaturation, i}, drive);
      if (const Block band{Block::kDeadBand, i}; model_.Has(band)) {
        drive = fmt::format("{0} - clamp({0} + {1}, -{2}, {2})", drive, mean / deviation, Of(band));
      }
    }
    drive = fmt::format("({} - {})", drive, Named("rest_" + name));
    drive = Curved({Block::kInputCurve, i}, BehindGap({Block::kInputBacklash, i}, drive));
    for (int j = 0; j < ports_.output_count(); ++j) {
      if (model_.InputOf(j) != i) continue;
      const std::string& output = ports_.outputs[j].name;
      if (const Block friction{Block::kFriction, j}; model_.Has(friction))
        drive += " - " + FrictionAt(friction, "change_" + output);
      if (const Block drag{Block::kSpeedFriction, j}; model_.Has(drag)) {
        const std::string resting = fmt::format("{} + {}", Named("rest_" + output),
                                                runs_.y_scale.mean[j] / runs_.y_scale.deviation[j]);
        drive += fmt::format(" - {} + {}",
                             FrictionAt(drag, fmt::format("({} + {})", Motion(j), resting)),
                             FrictionAt(drag, "(" + resting + ")"));
      }
    }
    AddSignal("drive_" + name, drive);
  }

  const BlockModel& model_;
  const Ports& ports_;
  const ScaledRuns& runs_;
  const Speller& spell_;
  InputFlaws flaws_;
  v1::Nonlinear equations_;
  std::vector<std::vector<std::string>> changes_;  // The terms of each of the core's next states.
};

}  // namespace

v1::Nonlinear EquationsOf(const BlockModel& model, const Speller& spell, InputFlaws flaws) {
  return EquationWriter(model, spell, flaws).equations();
}

}  // namespace rigloop
