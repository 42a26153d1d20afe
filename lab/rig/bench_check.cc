#include "lab/rig/bench_check.h"

#include <cmath>

#include "client/rig_control.h"
#include "client/rigs.h"
#include "compile/model.h"
#include "core/error.h"
#include "core/quantity.h"

namespace rigloop {
namespace {

constexpr double kQuietS = 0.5;
constexpr double kRampS = 1.5;
/// The tracked output has moved once it is this far from its start: a few counts of an encoder.
constexpr double kMoved = 0.007;
constexpr double kPulseS = 0.07;
constexpr int kLongestDelayTicks = 15;

/// A row for each tick: the outputs.
using Response = Matrix;

class Prober {
 public:
  Prober(Connection connection, const v1::RigStatus& status)
      : connection_(std::move(connection)),
        status_(status),
        plant_(PlantOf(status.model())),
        ports_(plant_.ports) {}

  const Ports& ports() const { return ports_; }
  int64_t Ticks(double seconds) const {
    return std::max<int64_t>(FirstTickFrom(seconds, ports_.sample_time_s), 2);
  }

  /// On the rig. It may stop as soon as the tracked output has moved.
  Response Measure(const Vector& drive, bool until_moved) const {
    v1::Open open;
    open.mutable_controller();
    v1::Task& task = *open.mutable_task();
    task.set_duration(static_cast<double>(drive.size() - 1) * ports_.sample_time_s);
    if (until_moved) {
      const std::string& tracked = ports_.outputs[ports_.tracked[0]].name;
      v1::Signal& start = *task.add_signals();
      start.set_name("check_start");
      start.set_initial(tracked);
      start.set_value("check_start");
      task.set_failure(fmt::format("abs({} - check_start) > {}", tracked, kMoved));
    }
    v1::Begin begin;
    begin.set_bench_check(true);
    begin.mutable_rollout()->set_every_tick(true);
    for (const Channel& output : ports_.outputs) begin.mutable_rollout()->add_signals(output.name);
    for (const double value : drive) {
      for (const double input : InputsFor(value)) begin.add_excitation(input);
    }
    RigControl control(connection_, status_.name(), open);
    control.Begin(begin);
    std::vector<double> values;
    std::optional<int64_t> last_tick;
    const int width = ports_.output_count();
    while (const auto frames = control.NextFrames()) {
      for (int i = 0; i < frames->ticks_size(); ++i) {
        // A lost tick is filled with the sample after it.
        for (int64_t tick = last_tick.value_or(frames->ticks(i) - 1); tick < frames->ticks(i);
             ++tick) {
          values.insert(values.end(), frames->values().begin() + i * width,
                        frames->values().begin() + (i + 1) * width);
        }
        last_tick = frames->ticks(i);
      }
    }
    if (control.ended().tripped() || control.ended().ending() == v1::INTERRUPTED) {
      throw std::runtime_error("the check stopped: " + control.ended().reason());
    }
    return Eigen::Map<const Matrix>(values.data(), width, std::ssize(values) / width).transpose();
  }

  /// On the model, from rest, as a change from its start.
  Response Predict(const Vector& drive) const {
    Random random;
    const std::unique_ptr<Model> model = plant_.model->Clone();
    model->Reset(random, std::vector{ports_.outputs[ports_.tracked[0]].offset});
    Matrix outputs(ports_.output_count(), drive.size());
    for (Eigen::Index tick = 0; tick < drive.size(); ++tick) {
      model->Measure({outputs.col(tick).data(), ports_.outputs.size()});
      model->Step(InputsFor(drive[tick]), random);
    }
    return (outputs.colwise() - outputs.col(0)).transpose();
  }

 private:
  std::vector<double> InputsFor(double drive) const {
    std::vector<double> inputs;
    for (const v1::Channel& input : status_.model().inputs())
      inputs.push_back(input.has_offset() ? input.offset() : input.safe());
    inputs[0] += drive;
    return inputs;
  }

  Connection connection_;
  const v1::RigStatus& status_;
  Plant plant_;
  const Ports& ports_;
};

std::optional<Eigen::Index> TickOfMoving(const Vector& output) {
  const auto moved = std::find_if(output.begin(), output.end(), [&](double value) {
    return std::abs(value - output[0]) > kMoved;
  });
  return moved == output.end() ? std::nullopt : std::optional(moved - output.begin());
}

/// How much more of a slow ramp the rig needed than its model, to move at all.
std::optional<double> DeadBand(const Prober& prober, double level) {
  const Vector ramp = Vector::LinSpaced(prober.Ticks(kRampS), 0, level);
  const auto measured = TickOfMoving(prober.Measure(ramp, true).col(prober.ports().tracked[0]));
  const auto predicted = TickOfMoving(prober.Predict(ramp).col(prober.ports().tracked[0]));
  prober.Measure(Vector::Zero(prober.Ticks(kQuietS)), false);
  if (!measured || !predicted) return std::nullopt;
  return std::max(std::abs(ramp[*measured]) - std::abs(ramp[*predicted]), 0.0);
}

/// Fits each output's gain, and one delay for all, to the start of a pulse.
void FitPulse(const Prober& prober, double level, BenchCheck& check) {
  const int64_t width = prober.Ticks(kPulseS);
  Vector pulse = Vector::Zero(6 * width);  // Out and back.
  pulse.segment(0, width).setConstant(level);
  pulse.segment(2 * width, width).setConstant(-level);
  Response measured = prober.Measure(pulse, false).topRows(width);
  measured = (measured.rowwise() - measured.row(0)).eval();
  const Response predicted =
      prober.Predict(pulse * std::max(1 - check.dead_band_forward.value_or(0) / level, 0.1));
  for (int i = 0; i < measured.cols(); ++i) {
    check.outputs[i].responds =
        measured.col(i).cwiseAbs().maxCoeff() > std::max(8 * check.outputs[i].noise, 1e-9);
  }
  double least_misfit = INFINITY;
  for (int64_t delay = 0; delay <= std::min<int64_t>(kLongestDelayTicks, width - 2); ++delay) {
    Response delayed = Response::Zero(width, measured.cols());
    delayed.bottomRows(width - delay) = predicted.topRows(width - delay);
    const Vector gains = delayed.cwiseProduct(measured).colwise().sum().cwiseQuotient(
        delayed.colwise().squaredNorm());
    double misfit = 0;
    for (int i = 0; i < measured.cols(); ++i) {
      if (check.outputs[i].responds)
        misfit += (measured.col(i) - gains[i] * delayed.col(i)).squaredNorm() /
                  measured.col(i).squaredNorm();
    }
    if (!(misfit < least_misfit) || misfit == 0) continue;
    least_misfit = misfit;
    check.delay_s = static_cast<double>(delay) * prober.ports().sample_time_s;
    for (int i = 0; i < measured.cols(); ++i)
      check.outputs[i].gain = check.outputs[i].responds ? gains[i] : 0;
  }
}

void Diagnose(const std::string& input, BenchCheck& check) {
  if (std::ranges::none_of(check.outputs, &BenchCheck::Output::responds)) {
    check.problems.push_back(
        "Nothing moved: the amplifier is off or disabled, or the motor is unplugged.");
    return;
  }
  const auto backwards = [](const BenchCheck::Output& output) { return output.gain < 0; };
  if (check.outputs.size() > 1 && std::ranges::all_of(check.outputs, backwards)) {
    check.reversed.push_back(input);
    check.problems.push_back(
        fmt::format("Every output moved the wrong way, so {} is reversed.", input));
    return;
  }
  for (const BenchCheck::Output& output : check.outputs) {
    if (!output.responds) {
      check.problems.push_back(fmt::format(
          "{} did not respond while the rig moved: its sensor is dead or unplugged.", output.name));
    } else if (backwards(output)) {
      check.reversed.push_back(output.name);
      check.problems.push_back(
          fmt::format("{} moved the wrong way: its sensor is reversed.", output.name));
    } else if (output.gain < 0.5 || output.gain > 2) {
      check.problems.push_back(
          fmt::format("{} moved {:.2g} times as far as the model does: check its scale and the "
                      "amplifier's gain.",
                      output.name, output.gain));
    }
  }
}

}  // namespace

BenchCheck CheckBench(const Connection& connection, const std::string& rig, double level) {
  const v1::RigStatus status = RigStatus(connection, rig).rigs(0);
  const Prober prober(connection, status);
  BenchCheck check;
  const Response quiet = prober.Measure(Vector::Zero(prober.Ticks(kQuietS)), false);
  for (int i = 0; i < quiet.cols(); ++i) {
    const std::string& name = prober.ports().outputs[i].name;
    const double mean = quiet.col(i).mean();
    const auto tare = std::ranges::find(status.tares(), name, &v1::Parameter::name);
    check.outputs.push_back({name, mean + (tare == status.tares().end() ? 0 : tare->value()),
                             std::sqrt((quiet.col(i).array() - mean).square().mean())});
  }
  // The ramps come first: the pulse leaves a link ringing, which would shake the hub loose.
  check.dead_band_forward = DeadBand(prober, level);
  check.dead_band_backward = DeadBand(prober, -level);
  FitPulse(prober, level, check);
  Diagnose(prober.ports().inputs[0].name, check);
  return check;
}

v1::Rig Corrected(v1::Rig rig, const BenchCheck& check) {
  for (v1::Wire& wire : *rig.mutable_wiring()) {
    if (std::ranges::count(check.reversed, wire.name()) > 0) wire.set_scale(-wire.scale());
  }
  if (rig.has_homing() && check.dead_band_forward && check.dead_band_backward) {
    rig.mutable_homing()->set_friction(
        std::round(500 * (*check.dead_band_forward + *check.dead_band_backward)) / 1000);
  }
  return rig;
}

}  // namespace rigloop
