#include "lab/identification/verdict.h"

#include "lab/identification/excitation.h"
#include "lab/identification/linear/modes.h"

namespace rigloop {
namespace {

constexpr double kGoodFitPct = 80;
constexpr double kFairFitPct = 50;
/// An input that shows this strongly in the same sample's error acts at once, or is fed back.
constexpr double kSameSampleCorrelation = 0.5;
/// Of a static gain, how far its interval may reach.
constexpr double kSureGain = 0.15;
/// An output that rests less than this share of its deviation away has no static gain to speak of.
constexpr double kSmallStaticGain = 0.1;

/// A quick mode decays by e to this power over the fitted samples.
constexpr double kQuickDecay = 6;

struct Doubt {
  std::string reason;  // It follows "but".
  std::string warning;
};

/// The static gain of the modes that die away well within so many samples.
Matrix GainOfQuickModes(const StateSpace& model, Eigen::Index samples) {
  const Modes modes(model.A);
  const StateSpace modal = modes.InRealBasis(model);
  std::vector<int> quick;
  for (int i = 0; i < model.states(); ++i) {
    if ((1 - std::abs(modes.poles[i])) * static_cast<double>(samples) > kQuickDecay)
      quick.push_back(i);
  }
  if (quick.empty()) return model.D;
  const auto all = Eigen::indexing::all;
  return StaticGainOf(StateSpace{model.domain, modal.A(quick, quick), modal.B(quick, all),
                                 modal.C(all, quick), model.D})
      .value_or(model.D);
}

std::optional<Doubt> AboutStaticGain(const FittedModel& fitted, const Runs& runs) {
  if (!fitted.static_gain) return std::nullopt;
  const Ports& ports = runs.front().ports;
  const Vector inputs = RmsOf(Centred(JoinedInputs(FittedPart(runs))));
  const Vector outputs = RmsOf(Centred(JoinedOutputs(FittedPart(runs))));
  auto [value, reach] = *fitted.static_gain;
  // Beside quick modes that do much of the work, a slow one may only be following a drift.
  const Eigen::ArrayXXd quick = GainOfQuickModes(fitted.sampled, SampleCount(FittedPart(runs)));
  reach = (quick.abs() > 0.5 * value.array().abs())
              .select((value.array() - quick).abs().max(reach.array()), reach);
  for (int j = 0; j < outputs.size(); ++j) {
    const double size =
        std::max(value.row(j).cwiseAbs().dot(inputs), kSmallStaticGain * outputs[j]);
    Eigen::Index i = 0;
    if (reach.row(j).transpose().cwiseProduct(inputs).maxCoeff(&i) <= kSureGain * size) continue;
    return Doubt{
        "its static gain is uncertain",
        fmt::format("The static gain from {} to {} is {:.3g}, give or take {:.2g}. Record several "
                    "steps, each "
                    "held until the output is still.",
                    ports.inputs[i].name, ports.outputs[j].name, value(j, i), reach(j, i))};
  }
  return std::nullopt;
}

/// What the log lacks, if anything, with the most basic first.
std::optional<Doubt> AboutLog(const FittedModel& fitted, const Runs& runs, double worst_fit_pct) {
  if (auto missing = MissingExcitation(runs, fitted.sampled.states()))
    return Doubt{"the log holds too few frequencies", *missing};
  if (worst_fit_pct < kFairFitPct) {
    return Doubt{"",
                 "The inputs explain little of what an output does. Record larger and longer "
                 "moves, with every "
                 "input that acts on the plant, and with other loads kept steady."};
  }
  return AboutStaticGain(fitted, runs);
}

std::optional<Doubt> AboutTiming(const FittedModel& fitted, const Validation& validation) {
  if (fitted.focus == Focus::kPrediction || fitted.delays.empty()) return std::nullopt;
  const auto follows_at_once = [&](const OutputValidation& output) {
    return output.one_step_fit_pct < 99.99 &&
           std::ranges::any_of(
               output.cross_correlation,
               [&](const auto& correlation) {
                 return std::abs(correlation[validation.most_lag]) > kSameSampleCorrelation;
               });
  };
  if (std::ranges::none_of(validation.outputs, follows_at_once)) return std::nullopt;
  return Doubt{"its errors follow the input of the same sample",
               fitted.sampled.D.isZero(0)
                   ? "The errors follow the input of the same sample. If the input acts at once, "
                     "add --feedthrough; if "
                     "the loop was closed, try --focus prediction."
                   : "In this log an input shows in its own row. A rig measures before it writes, "
                     "so in the model D "
                     "acts one sample later, and the fits count that as error."};
}

}  // namespace

ModelVerdict VerdictOn(const FittedModel& fitted, const Validation& validation, const Runs& runs) {
  double simulation = 100;
  double steady = 100;
  double one_step = 100;
  for (const OutputValidation& output : validation.outputs) {
    if (output.simulation) simulation = std::min(simulation, output.simulation->fit_pct);
    steady = std::min(steady, output.steady_fit_pct);
    one_step = std::min(one_step, output.one_step_fit_pct);
  }
  std::vector<Doubt> doubts;
  for (const auto& doubt :
       {AboutLog(fitted, runs, std::max(simulation, steady)), AboutTiming(fitted, validation)}) {
    if (doubt) doubts.push_back(*doubt);
  }
  ModelVerdict verdict;
  for (const Doubt& doubt : doubts) verdict.warnings.push_back(doubt.warning);
  if (!HoldsOut(runs)) {
    verdict.warnings.emplace_back(
        "Nothing was held out, so the fits are on the fitted samples. A second step or run would "
        "test the model.");
  }
  if (!validation.outputs.front().simulation) {
    verdict.text = fmt::format(
        "unstable: its simulation diverges, so it is validated by {}-step prediction only",
        validation.horizon);
  } else if (simulation < kGoodFitPct) {
    verdict.text = fmt::format("{}: its simulation fits only {:.0f} %",
                               simulation >= kFairFitPct ? "fair" : "poor", simulation);
    if (steady >= kGoodFitPct) {
      verdict.text += fmt::format(", though {:.0f} % apart from a slow drift", steady);
    } else if (one_step >= kGoodFitPct) {
      verdict.text += ", however well it predicts one step";
    }
  } else if (!HoldsOut(runs)) {
    verdict.text = fmt::format(
        "unchecked: it fits its own samples {:.0f} %, but nothing was held out", simulation);
  } else if (!doubts.empty()) {
    verdict.text = "doubtful: it simulates every output well, but " + doubts.front().reason;
  } else {
    verdict.text = "good: it simulates every output well";
  }
  return verdict;
}

}  // namespace rigloop
