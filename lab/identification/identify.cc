#include "lab/identification/identify.h"

#include <cmath>

#include "compile/model.h"
#include "compile/values.h"
#include "core/denormals.h"
#include "core/error.h"
#include "core/quantity.h"
#include "core/stopwatch.h"
#include "lab/identification/excitation.h"
#include "lab/identification/file_errors.h"
#include "lab/identification/linear/linear_file.h"
#include "lab/identification/nonlinear/block_search.h"
#include "lab/identification/physical/physical_fit.h"
#include "proto/wire.h"

namespace rigloop {
namespace {

/// Each has an initial state of its own, and the work grows as the cube of all that is fitted.
constexpr size_t kMostRuns = 64;

void FitBlackBox(const Runs& runs, const IdentifyOptions& options, Identification& result) {
  const ScaledRuns scaled(FittedPart(runs));
  if (options.linear.delays && std::ranges::max(*options.linear.delays) >= scaled.shortest() / 2) {
    Refuse("--delay", "must be less than half of the fitted samples of a run");
  }
  const LinearFit linear = FitLinear(scaled, options.linear, options.progress);
  result.subspace_seconds = linear.subspace_seconds;
  for (const Candidate& each : linear.tried) {
    std::vector<int> delays = each.delays;
    for (int& delay : delays) delay *= linear.stride;
    result.tried.push_back({each.filter.order(), delays, 100 * each.score.rms()});
  }
  const bool may_have_blocks = !options.only_linear && !options.continuous &&
                               !options.linear.feedthrough && linear.focus == Focus::kSimulation;
  std::optional<FittedModel> blocks =
      may_have_blocks ? FitBlocks(linear, options.linear, runs, scaled, options.progress)
                      : std::nullopt;
  result.fitted =
      blocks ? std::move(*blocks) : LinearFile(linear, runs, scaled, options.continuous);
}

/// Applies `amend`, and returns whether that changed more than what the file is called.
bool Amend(const IdentifyOptions& options, FittedModel& fitted) {
  v1::Model before = fitted.file;
  options.amend(fitted.file);
  const Ports ports = PortsOf(fitted.file);
  if (ports.input_count() != before.inputs_size() ||
      ports.output_count() != before.outputs_size()) {
    Refuse("--set", "cannot add or remove channels, which are the log's");
  }
  if (ports.sample_time_s != before.sample_time()) {
    Refuse("--set",
           "cannot change sample_time, at which the model is validated; change it in the file");
  }
  if (fitted.file.state_space().SerializeAsString() != before.state_space().SerializeAsString()) {
    // Its delays are among its states now, and the fit's interval is of another model.
    fitted.sampled = Discretise(PlantOf(fitted.file).nominal->Linearise(), ports.sample_time_s);
    std::ranges::fill(fitted.delays, 0);
    fitted.static_gain.reset();
  }
  before.set_name(fitted.file.name());
  before.set_description(fitted.file.description());
  return fitted.file.SerializeAsString() != before.SerializeAsString();
}

}  // namespace

std::vector<std::complex<double>> Identification::Poles() const {
  std::vector<std::complex<double>> poles;
  for (const std::complex<double> z : Modes(fitted.sampled.A).poles) {
    const std::complex<double> exponent = std::log(std::abs(z) < 1e-300 ? 1e-300 : z);
    poles.push_back(std::abs(exponent) < 1e-12 ? 0 : exponent / fitted.file.sample_time());
  }
  std::ranges::stable_sort(poles, {}, [](std::complex<double> s) { return std::abs(s); });
  return poles;
}

Identification Identify(const Runs& runs, const IdentifyOptions& options) {
  const FlushDenormals flush;
  const Stopwatch watch;
  if (runs.size() > kMostRuns)
    Refuse("", "there are {} separate runs; the limit is {}", runs.size(), kMostRuns);
  RequireExcitation(runs);
  if (const Eigen::Index validated = SampleCount(ValidatedPart(runs));
      options.horizon.value_or(1) > validated / 2) {
    Refuse("--horizon", "must be at most half of the {} validated samples", validated);
  }
  Identification result;
  FittedModel& fitted = result.fitted;
  if (options.physical) {
    fitted =
        FitPhysical(runs, *options.physical, options.free, options.linear.focus, options.progress);
  } else {
    FitBlackBox(runs, options, result);
  }
  result.seconds = watch.seconds();
  fitted.file.set_version(kFileVersion);
  fitted.file.clear_base();

  options.progress("validating the model");
  const auto errors_of_file = [&] {
    return ErrorsOfFile(fitted, options.physical.has_value(), runs, options.horizon);
  };
  result.errors = errors_of_file();
  if (!RmsOf(result.errors.fitted_innovations).allFinite()) {
    Refuse("",
           "no model of this kind can follow the log; record a longer one, or leave out --order "
           "and --no-refine");
  }
  for (int i = 0; const double noise : RmsOf(result.errors.fitted_innovations)) {
    *EffectsNamed(fitted.file, fitted.file.outputs(i++).name()).mutable_noise() =
        FixedRange(ThreeFigures(noise));
  }
  if (Amend(options, fitted)) result.errors = errors_of_file();
  result.validation = Validate(result.errors, runs);
  result.verdict = VerdictOn(fitted, result.validation, runs);
  return result;
}

}  // namespace rigloop
