#include <fmt/format.h>

#include <array>
#include <thread>
#include <utility>

#include "server/devices/card.h"
#include "server/devices/quanser_api.h"

namespace rigloop {
namespace {

/// Returned negated.
enum QuanserError {
  kGenericUnsupported = 6,
  kFunctionUnsupported = 94,
  kFirstSettingUnsupported = 460,
  kLastSettingUnsupported = 467,
  kFirstWatchdogUnsupported = 591,
  kLastWatchdogUnsupported = 599,
  kBusyForNow = 1073,
};

bool IsUnsupported(int result) {
  return -result == kGenericUnsupported || -result == kFunctionUnsupported ||
         (-result >= kFirstSettingUnsupported && -result <= kLastSettingUnsupported) ||
         (-result >= kFirstWatchdogUnsupported && -result <= kLastWatchdogUnsupported);
}

std::vector<std::string> HilFiles(const v1::QuanserCard& settings) {
  if (settings.has_library()) return {settings.library()};
  return {"libhil.so.1", "libhil.so", "/opt/quanser/hil_sdk/lib/libhil.so",
          "/opt/quanser/lib/libhil.so"};
}

/// Channel numbers, as the API takes them: null when there are none.
struct ChannelList {
  const uint32_t* data() const { return numbers.empty() ? nullptr : numbers.data(); }
  uint32_t size() const { return numbers.size(); }

  std::vector<uint32_t> numbers;
};

class QuanserCard final : public Card {
 public:
  explicit QuanserCard(const RigConfig& config)
      : Card(config),
        settings_(config.settings.quanser()),
        api_{LoadDriver(HilFiles(settings_), "hil")},
        enables_{{config.settings.enable().begin(), config.settings.enable().end()}},
        fault_lines_{{settings_.fault_lines().begin(), settings_.fault_lines().end()}} {
    for (const v1::Wire& wire : config.input_wires)
      analog_outputs_.numbers.push_back(wire.channel());
    for (const v1::Wire& wire : config.output_wires) {
      (wire.kind() == v1::Wire::ENCODER ? encoders_ : analog_inputs_)
          .numbers.push_back(wire.channel());
    }
    volts_out_.resize(analog_outputs_.size());
    volts_in_.resize(analog_inputs_.size());
    counts_.resize(encoders_.size());
    levels_.resize(enables_.size());
    faults_.resize(fault_lines_.size());
  }

  /// Apart from the constructor, so that the destructor closes a card that fails half-way.
  void Open() {
    const auto open = [&] {
      return api_.open(settings_.type().c_str(), settings_.identifier().c_str(), &card_);
    };
    int result = open();
    if (result == -kBusyForNow) {
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
      result = open();
    }
    if (result < 0) card_ = nullptr;
    Require(result, "open");
    if (settings_.has_options()) {
      Require(api_.set_options(card_, settings_.options().c_str(), settings_.options().size() + 1),
              "set the options of");
    }
    Prefer(api_.clear_watchdog(card_), "clear the watchdog of");
    Configure();
    Require(ReadNow(), "read");
    std::vector<double> raw(config_.output_wires.size());
    Gather(raw);
    RecallZero(raw);
    if (config_.settings.clock().card()) StartClock();
    PrepareWatchdog();
  }

  ~QuanserCard() override {
    if (card_ == nullptr) return;
    const bool safe = WriteSafe().ok();
    if (task_ != nullptr) {
      api_.stop_task(task_);
      api_.delete_task(task_);
    }
    if (watchdog_ && safe) api_.stop_watchdog(card_);  // Otherwise it is the last defence.
    api_.close(card_);
  }

  std::optional<Wake> WaitForSample() override {
    if (task_ == nullptr) return std::nullopt;
    sample_result_ =
        api_.read_task(task_, 1, volts_in_.data(), counts_.data(), faults_.data(), nullptr);
    const int overflows = api_.overflows(task_);
    if (sample_result_ != 1 || overflows < 0)
      return std::nullopt;  // The system's clock paces a dead card.
    return Wake{1 + std::max(overflows - std::exchange(overflows_, overflows), 0)};
  }

  DeviceStatus Write(std::span<const double> inputs, Amplifier amplifier) override {
    const DeviceStatus status = WriteOutputs(inputs, amplifier == Amplifier::kOn);
    if (!watchdog_) return status;
    if (!status.ok()) {
      // The watchdog is then all that can stop the motor, so it is asked to act at once.
      if (amplifier == Amplifier::kOff && !std::exchange(hurried_, true)) {
        api_.start_watchdog(card_, config_.ports().sample_time_s);
      }
      return status;
    }
    // The server may take longer than the watchdog's time to come to its first tick.
    if (!std::exchange(watching_, true)) {
      const int started = api_.start_watchdog(card_, settings_.watchdog());
      if (started < 0) return {"cannot start the watchdog", started};
    }
    const int result = api_.reload_watchdog(card_);
    if (result == 0) return {.failure = "the card's watchdog expired"};
    // An output that is known to be safe has no need of it.
    if (result < 0 && amplifier == Amplifier::kOn) return {"cannot reload the watchdog", result};
    return {};
  }

  DeviceStatus Recover() override {
    if (watchdog_) {
      // The safe outputs follow at once, since clearing may restore those from before the expiry.
      // So does a new start, since until then nothing guards them.
      api_.stop_watchdog(card_);
      const int cleared = api_.clear_watchdog(card_);
      enabled_ = true;
      const DeviceStatus written = WriteSafe();
      hurried_ = !written.ok();
      watching_ = true;
      const int started = api_.start_watchdog(
          card_, hurried_ ? config_.ports().sample_time_s : settings_.watchdog());
      if (cleared < 0) return {"cannot clear the watchdog", cleared};
      return started < 0 ? DeviceStatus{"cannot start the watchdog", started} : written;
    }
    enabled_ = true;
    return WriteSafe();
  }

  Capabilities capabilities() const override { return {.watchdog = watchdog_, .own_clock = true}; }

  std::string Describe() const override {
    return fmt::format("{}Quanser {} '{}'", settings_.library() == "emulator" ? "emulated " : "",
                       settings_.type(), settings_.identifier());
  }

  std::string Explain(int code) const override {
    // A macro in the header. The symbol is in a library that libhil links to, if it is anywhere.
    std::array<char, 512> text{};
    try {
      int (*message)(const char*, int, char*, size_t) = api_.library["msg_get_error_messageA"];
      message(nullptr, code, text.data(), text.size() - 1);
    } catch (const std::runtime_error&) {
      return fmt::format("HIL error {}", code);
    }
    return fmt::format("HIL error {}: {}", code, text.data());
  }

 private:
  DeviceStatus ReadRaw(std::span<double> raw) override {
    const int result = task_ != nullptr ? sample_result_ : ReadNow();
    if (result < 0 || (task_ != nullptr && result == 0)) return {"cannot read the card", result};
    Gather(raw);
    if (enabled_ && std::ranges::any_of(faults_, [](char level) { return level != 0; })) {
      return {.failure = "the amplifier reports a fault or a stall"};
    }
    return {};
  }

  DeviceStatus WriteOutputs(std::span<const double> inputs, bool enabled) {
    for (int i = 0; i < std::ssize(inputs); ++i) volts_out_[i] = ToVolts(i, inputs[i]);
    const int analog =
        api_.write_analog(card_, analog_outputs_.data(), analog_outputs_.size(), volts_out_.data());
    if (analog < 0) enabled = false;
    int digital = 0;
    if (enabled != enabled_ && enables_.size() > 0) {
      std::ranges::fill(levels_, enabled ? 1 : 0);
      digital = api_.write_digital(card_, enables_.data(), enables_.size(), levels_.data());
    }
    enabled_ =
        enabled || digital < 0;  // A line may be high, so the next safe write lowers them all.
    if (analog < 0) return {"cannot write to the card", analog};
    return digital < 0 ? DeviceStatus{"cannot switch the amplifier", digital} : DeviceStatus{};
  }

  DeviceStatus WriteSafe() { return WriteOutputs(config_.safe_inputs, false); }

  void Require(int result, const char* verb) const {
    if (result < 0)
      throw std::runtime_error(
          fmt::format("cannot {} the {} ({})", verb, Describe(), Explain(result)));
  }
  /// For settings that a card with fixed ones does not have.
  void Prefer(int result, const char* verb) const {
    if (!IsUnsupported(result)) Require(result, verb);
  }

  void Configure() {
    const auto set_ranges = [&](auto* set, const std::vector<v1::Wire>& wires) {
      for (const v1::Wire& wire : wires) {
        const uint32_t channel = wire.channel();
        const double low = -wire.range();
        const double high = wire.range();
        if (wire.kind() == v1::Wire::ANALOG)
          Prefer(set(card_, &channel, 1, &low, &high), "set a range of");
      }
    };
    set_ranges(api_.set_input_ranges, config_.output_wires);
    set_ranges(api_.set_output_ranges, config_.input_wires);
    Require(WriteSafe().code, "write to");
    if (enables_.size() + fault_lines_.size() > 0) {
      Prefer(api_.set_directions(card_, fault_lines_.data(), fault_lines_.size(), enables_.data(),
                                 enables_.size()),
             "set the digital directions of");
    }
    enabled_ = true;  // As far as is known, so that the lines are written.
    Require(WriteSafe().code, "write to");
    const std::vector<int> modes(encoders_.size(), QuanserApi::kQuadrature4x);
    if (!modes.empty())
      Prefer(api_.set_quadrature(card_, encoders_.data(), encoders_.size(), modes.data()),
             "set the encoders of");
  }

  void StartClock() {
    // A deeper buffer would hand back old samples after a stall.
    Require(api_.create_reader(card_, 1, analog_inputs_.data(), analog_inputs_.size(),
                               encoders_.data(), encoders_.size(), fault_lines_.data(),
                               fault_lines_.size(), nullptr, 0, &task_),
            "create a task on");
    // QLabs listens on 18920 and the ports after it.
    const bool virtual_plant = settings_.identifier().contains(":189");
    Require(api_.set_overflow_mode(task_, virtual_plant ? QuanserApi::kOverflowSynchronise
                                                        : QuanserApi::kOverflowOverwrite),
            "set the overflow mode of");
    Require(api_.start_task(task_, QuanserApi::kHardwareClock0, 1 / config_.ports().sample_time_s,
                            QuanserApi::kEndless),
            "start the clock of");
  }

  void PrepareWatchdog() {
    const std::vector<int> low(enables_.size(), QuanserApi::kDigitalLow);
    int result = api_.set_analog_expiry(card_, analog_outputs_.data(), analog_outputs_.size(),
                                        volts_out_.data());
    // Some cards can only release their digital lines. The analog state alone stops the motor.
    if (result >= 0 && !low.empty())
      api_.set_digital_expiry(card_, enables_.data(), enables_.size(), low.data());
    if (result >= 0) result = api_.start_watchdog(card_, settings_.watchdog());
    watchdog_ = result >= 0;
    // One that cannot be stopped runs from now on.
    watching_ = watchdog_ && api_.stop_watchdog(card_) < 0;
  }

  int ReadNow() {
    return api_.read(card_, analog_inputs_.data(), analog_inputs_.size(), encoders_.data(),
                     encoders_.size(), fault_lines_.data(), fault_lines_.size(), nullptr, 0,
                     volts_in_.data(), counts_.data(), faults_.data(), nullptr);
  }

  void Gather(std::span<double> raw) const {
    auto volts = volts_in_.begin();
    auto counts = counts_.begin();
    for (size_t i = 0; i < raw.size(); ++i)
      raw[i] = config_.output_wires[i].kind() == v1::Wire::ENCODER ? *counts++ : *volts++;
  }

  const v1::QuanserCard& settings_;
  QuanserApi api_;
  ChannelList analog_outputs_, analog_inputs_, encoders_, enables_, fault_lines_;
  std::vector<double> volts_out_, volts_in_;
  std::vector<int32_t> counts_;
  std::vector<QuanserApi::Boolean> levels_, faults_;
  QuanserApi::Card card_ = nullptr;
  QuanserApi::Task task_ = nullptr;
  int sample_result_ = 0;
  int overflows_ = 0;
  bool watchdog_ = false;
  bool watching_ = false;  // It has been started.
  bool hurried_ = false;
  bool enabled_ = false;
};

}  // namespace

std::unique_ptr<Device> OpenQuanserCard(const RigConfig& config) {
  auto card = std::make_unique<QuanserCard>(config);
  card->Open();
  return card;
}

}  // namespace rigloop
