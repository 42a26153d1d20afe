#include "lab/identification/fitted_model.h"

#include "compile/values.h"
#include "core/quantity.h"

namespace rigloop {
namespace {

void AddChannels(const std::vector<Channel>& channels, const Matrix& samples, const Vector& offsets,
                 bool bounded, google::protobuf::RepeatedPtrField<v1::Channel>& messages) {
  for (int i = 0; i < samples.rows(); ++i) {
    v1::Channel& message = *messages.Add();
    message.set_name(channels[i].name);
    if (!channels[i].unit.empty()) message.set_unit(channels[i].unit);
    message.set_offset(offsets[i]);
    message.set_scale(ThreeFigures((samples.row(i).maxCoeff() - samples.row(i).minCoeff()) / 2));
    if (!bounded) continue;
    message.set_min(samples.row(i).minCoeff());
    message.set_max(samples.row(i).maxCoeff());
  }
}

Matrix GainInLogUnits(const Matrix& gain, const ScaledRuns& scaled) {
  return scaled.y_scale.deviation.asDiagonal() * gain *
         scaled.u_scale.deviation.cwiseInverse().asDiagonal();
}

}  // namespace

v1::Model FileWithChannels(const Runs& runs, const ScaledRuns& scaled, const Vector& input_offsets,
                           const Vector& output_offsets) {
  const Ports& ports = runs.front().ports;
  v1::Model file;
  file.set_sample_time(ports.sample_time_s);
  AddChannels(ports.inputs, JoinedInputs(WholeRuns(runs)), scaled.u_scale.Undo(input_offsets), true,
              *file.mutable_inputs());
  AddChannels(ports.outputs, JoinedOutputs(WholeRuns(runs)), scaled.y_scale.Undo(output_offsets),
              false, *file.mutable_outputs());
  // Where no input that was tried holds the plant still, its range must reach one that does.
  for (v1::Channel& input : *file.mutable_inputs()) {
    input.set_min(std::min(input.min(), input.offset()));
    input.set_max(std::max(input.max(), input.offset()));
  }
  return file;
}

StateSpace InLogUnits(const StateSpace& model, const ScaledRuns& scaled,
                      const Vector& state_scales) {
  const Matrix T = state_scales.asDiagonal();
  const Matrix from_T = state_scales.cwiseInverse().asDiagonal();
  return {model.domain, T * model.A * from_T,
          T * model.B * scaled.u_scale.deviation.cwiseInverse().asDiagonal(),
          scaled.y_scale.deviation.asDiagonal() * model.C * from_T,
          GainInLogUnits(model.D, scaled)};
}

std::optional<StaticGain> InLogUnits(std::optional<StaticGain> gain, const ScaledRuns& scaled) {
  if (!gain) return gain;
  return StaticGain{GainInLogUnits(gain->value, scaled), GainInLogUnits(gain->reach, scaled)};
}

std::string AddVariationParameter(v1::Model& file, size_t index) {
  v1::ModelParameter& parameter = *file.add_parameters();
  parameter.set_name(fmt::format("variation{}", index + 1));
  *parameter.mutable_value() = ToProto(Range{-1, 1});
  return parameter.name();
}

}  // namespace rigloop
