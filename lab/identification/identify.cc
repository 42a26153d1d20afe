#include "lab/identification/identify.h"

#include <cmath>

#include "compile/model.h"
#include "compile/values.h"
#include "core/error.h"
#include "core/quantity.h"
#include "plant_sim/dead_time.h"
#include "proto/wire.h"

namespace rigloop {
namespace {

constexpr int kUnstableHorizon = 10;
/// An input that shows this strongly in the same sample's error acts at once, or is fed back.
constexpr double kSameSampleCorrelation = 0.5;

void AddChannels(const std::vector<Channel>& channels, const Matrix& samples, const Vector& offsets,
                 google::protobuf::RepeatedPtrField<v1::Channel>& messages) {
  for (int i = 0; i < samples.rows(); ++i) {
    v1::Channel& message = *messages.Add();
    message.set_name(channels[i].name);
    if (!channels[i].unit.empty()) message.set_unit(channels[i].unit);
    message.set_offset(offsets[i]);
    message.set_scale(ThreeFigures((samples.row(i).maxCoeff() - samples.row(i).minCoeff()) / 2));
  }
}

v1::Model LinearModelFile(const LinearFit& fit, const Record& record, bool continuous) {
  const double h = record.ports.sample_time_s;
  v1::Model model;
  model.set_sample_time(h);
  AddChannels(record.ports.inputs, record.u, fit.input_offsets, *model.mutable_inputs());
  AddChannels(record.ports.outputs, record.y, fit.output_offsets, *model.mutable_outputs());
  // Nothing is known of the plant beyond the inputs that it was given.
  for (int i = 0; i < record.u.rows(); ++i) {
    model.mutable_inputs(i)->set_min(std::min(record.u.row(i).minCoeff(), fit.input_offsets[i]));
    model.mutable_inputs(i)->set_max(std::max(record.u.row(i).maxCoeff(), fit.input_offsets[i]));
  }
  std::vector<double> delays_s;
  delays_s.reserve(fit.delays.size());
  for (const int delay : fit.delays) delays_s.push_back(delay * h);
  const StateSpace written =
      continuous ? Within("--continuous", [&] { return ToContinuous(fit.model, h); })
                 : WithDeadTime(fit.model, delays_s, h);
  v1::StateSpace& matrices = *model.mutable_state_space();
  matrices.set_domain(continuous ? v1::CONTINUOUS : v1::DISCRETE);
  *matrices.mutable_a() = ToProto(written.A);
  *matrices.mutable_b() = ToProto(written.B);
  *matrices.mutable_c() = ToProto(written.C);
  if (!written.D.isZero(0)) *matrices.mutable_d() = ToProto(written.D);
  if (continuous && std::ranges::max(fit.delays) > 0) {
    matrices.mutable_delay()->Assign(delays_s.begin(), delays_s.end());
  }
  return model;
}

v1::Effects& EffectsOn(v1::Model& model, int output) {
  const std::string& name = model.outputs(output).name();
  auto& all = *model.mutable_effects();
  const auto found = std::ranges::find(all, name, &v1::Effects::name);
  v1::Effects& effects = found == all.end() ? *all.Add() : *found;
  effects.set_name(name);
  return effects;
}

void AddWarnings(const Record& record, const IdentifyOptions& options, Identification& result) {
  result.warnings = ExcitationWarnings(record, result.sampled.states());
  if (record.fitted == record.samples()) {
    result.warnings.emplace_back("Nothing was held out, so the fits are on the fitted samples.");
  }
  const Validation& validation = result.validation;
  if (!result.linear || result.focus == Focus::kPrediction || options.linear.feedthrough) return;
  for (const OutputValidation& output : validation.outputs) {
    for (const std::vector<double>& correlation : output.cross_correlation) {
      if (std::abs(correlation[validation.most_lag]) < kSameSampleCorrelation ||
          output.one_step_fit_pct > 99.99) {
        continue;
      }
      result.warnings.emplace_back(
          "The errors follow the input of the same sample. If the input acts at once, add "
          "--feedthrough; if the loop was closed, try --focus prediction.");
      return;
    }
  }
}

}  // namespace

std::vector<std::complex<double>> Identification::Poles() const {
  std::vector<std::complex<double>> poles;
  for (const std::complex<double> z : Modes(sampled.A).poles) {
    const std::complex<double> exponent = std::log(std::abs(z) < 1e-300 ? 1e-300 : z);
    poles.push_back(std::abs(exponent) < 1e-12 ? 0 : exponent / model.sample_time());
  }
  std::ranges::stable_sort(poles, {}, [](std::complex<double> s) { return std::abs(s); });
  return poles;
}

Identification Identify(const Record& record, const IdentifyOptions& options) {
  RequireExcitation(record);
  if (options.horizon.value_or(1) > record.validated() / 2) {
    Refuse("--horizon", "must be at most half of the {} validated samples", record.validated());
  }
  Identification result;
  const auto errors_of = [&](const auto& fit) {
    result.focus = fit.focus;
    const bool diverges =
        fit.focus == Focus::kPrediction && Diverges(result.sampled.A, record.validated());
    return ErrorsOf(fit, record, options.horizon.value_or(diverges ? kUnstableHorizon : 1));
  };
  if (options.physical) {
    const PhysicalFit fit =
        FitPhysical(record, *options.physical, options.free, options.linear.focus);
    result.model = fit.model;
    result.estimates = fit.estimates;
    result.sampled = Discretise(PlantOf(fit.model).model->Linearise(), fit.model.sample_time());
    result.errors = errors_of(fit);
    for (int i = 0; i < record.y.rows(); ++i) {
      *EffectsOn(result.model, i).mutable_offset() = FixedRange(fit.alignment.output_offsets[i]);
    }
  } else {
    const LinearFit& fit = result.linear.emplace(FitLinear(record, options.linear));
    result.model = LinearModelFile(fit, record, options.continuous);
    result.sampled = fit.model;
    result.errors = errors_of(fit);
  }
  result.model.set_version(kFileVersion);
  result.model.clear_base();
  const Vector noise = RmsOf(result.errors.innovations.leftCols(record.fitted));
  for (int i = 0; i < noise.size(); ++i) {
    *EffectsOn(result.model, i).mutable_noise() = FixedRange(ThreeFigures(noise[i]));
  }
  result.validation = Validate(result.errors, record);
  AddWarnings(record, options, result);
  return result;
}

}  // namespace rigloop
