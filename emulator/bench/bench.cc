#include "emulator/bench/bench.h"

#include <cmath>
#include <numbers>

#include "plant_sim/equations.h"

namespace rigloop {
namespace {

using std::numbers::pi;

constexpr int64_t kStepNs = 250'000;
constexpr double kStepS = 1e-9 * kStepNs;
constexpr int64_t kLongestCatchUpNs = 2'000'000'000;
constexpr double kGaugeVoltsPerRadian = 16.5;
constexpr double kLinkTorquePerVolt = 0.1284;

std::unique_ptr<Model> BenchModel(Bench::Kind kind, double friction_volts) {
  const double friction = kLinkTorquePerVolt * std::max(friction_volts, 0.0);
  const std::map<std::string, double> link{{"resistance", 2.6},
                                           {"torque_constant", 7.68e-3},
                                           {"back_emf_constant", 7.68e-3},
                                           {"gear_ratio", 70},
                                           {"gear_efficiency", 0.9},
                                           {"motor_efficiency", 0.69},
                                           {"hub_damping", 0.015},
                                           {"hub_inertia", 2.08e-3},
                                           {"link_inertia", 3.8e-3},
                                           {"stiffness", 1.3},
                                           {"link_damping", 0.002},
                                           {"friction_forward", friction},
                                           {"friction_backward", friction},
                                           {"mode2_share", 0},
                                           {"mode2_frequency", 21.9},
                                           {"mode2_damping_ratio", 0.01}};
  const std::map<std::string, double> qube{{"resistance", 7.5},        {"motor_constant", 0.0422},
                                           {"arm_inertia", 2.29e-4},   {"arm_length", 0.085},
                                           {"arm_damping", 2.7e-4},    {"pendulum_mass", 0.024},
                                           {"pendulum_length", 0.129}, {"pendulum_damping", 5e-5},
                                           {"gravity", 9.81},          {"start_angle", -pi}};
  const bool is_link = kind == Bench::Kind::kLink;
  Parameters parameters;
  for (const auto& [name, value] : is_link ? link : qube) parameters[name] = {value, value};
  Ports ports{.sample_time_s = kStepS};
  ports.inputs.resize(1);
  ports.outputs.resize(2);
  return MakeFromEquations(is_link ? "rotary-flexible-link" : "rotary-pendulum", ports, parameters);
}

}  // namespace

std::unique_ptr<Bench> Bench::Open(Kind kind, const std::string& name) {
  auto file = std::make_unique<CardFile>(name);
  return file->Claim() ? std::make_unique<Bench>(kind, std::move(file)) : nullptr;
}

Bench::Bench(Kind kind, std::unique_ptr<CardFile> file)
    : kind_(kind),
      file_(std::move(file)),
      model_(BenchModel(kind, state().friction_volts)),
      delay_(
          {static_cast<int>(std::lround(std::clamp(state().delay_s.load(), 0.0, 1.0) / kStepS))}),
      time_ns_(state().now_ns()) {
  model_->Reset(random_, std::vector{0.0});
  model_->Measure(angles_);
  CatchUp();
  state().Log(CardState::Event::kOpen, 0, time_ns_);
}

Bench::~Bench() { state().Log(CardState::Event::kClose, 0, state().now_ns()); }

void Bench::CatchUp() {
  CardState& card = state();
  const int64_t now_ns = card.now_ns();
  const int64_t deadline_ns = card.watchdog_deadline_ns;
  time_ns_ = std::max(time_ns_, now_ns - kLongestCatchUpNs);
  for (;; time_ns_ += kStepNs) {
    if (deadline_ns != 0 && time_ns_ > deadline_ns && !card.expiry_latched.exchange(true)) {
      card.Log(CardState::Event::kExpired, 0, deadline_ns);
      card.written_volts = card.volts();
      card.written_enable = card.enabled();
    }
    if (time_ns_ + kStepNs > now_ns) break;
    // Both benches turn the negative way under a positive voltage from the card.
    const double volts = delay_.Apply(
        card.written_enable && card.amplifier_off == 0 ? -card.written_volts : 0, random_);
    const double before = angles_[0];
    model_->Step({&volts, 1}, random_);
    model_->Measure(angles_);
    if (card.encoder_frozen == 0)
      counted_ += (card.encoder_reversed == 0 ? 1 : -1) * (angles_[0] - before);
  }
  card.arm_angle = angles_[0];
  card.second_angle = angles_[1];
}

double Bench::ReadAnalog(unsigned channel) {
  const CardState& card = state();
  if (kind_ != Kind::kLink || channel != 0) return 0;
  if (card.gauge_at_rail != 0) return 10;
  const double gain = card.gauge_dead != 0       ? 0
                      : card.gauge_reversed != 0 ? -kGaugeVoltsPerRadian
                                                 : kGaugeVoltsPerRadian;
  return std::clamp(
      gain * angles_[1] + card.gauge_offset_volts + card.gauge_noise_volts * random_.Normal(),
      -10.0, 10.0);
}

int64_t Bench::ReadEncoder(unsigned channel) {
  const CardState& card = state();
  const bool link = kind_ == Kind::kLink;
  const double per_radian = (link ? 4096 : 2048) / (2 * pi);
  if (channel == 0)
    return std::llround((link ? counted_ : -counted_) * per_radian + card.encoder_start +
                        card.encoder_jump);
  return link ? 0 : std::llround((angles_[1] + pi) * per_radian + card.pendulum_jump);
}

void Bench::WriteAnalog(double volts) {
  CardState& card = state();
  if (card.written_volts.exchange(volts) != volts)
    card.Log(CardState::Event::kAnalog, volts, card.now_ns());
  card.peak_volts = std::max(card.peak_volts.load(), std::abs(volts));
}

void Bench::WriteEnable(bool high) {
  CardState& card = state();
  if (card.written_enable.exchange(high) != high)
    card.Log(CardState::Event::kEnable, high ? 1 : 0, card.now_ns());
}

}  // namespace rigloop
