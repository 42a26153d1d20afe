#include <fmt/format.h>

#include <array>
#include <thread>
#include <utility>

#include "core/error.h"
#include "server/devices/device.h"
#include "server/devices/quanser_api.h"
#include "server/devices/wiring.h"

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

class QuanserCard final : public Device {
 public:
  explicit QuanserCard(const RigConfig& config)
      : config_(config),
        settings_(config.settings.quanser()),
        api_{LoadDriver(HilFiles(settings_), "hil")},
        wiring_(config),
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
    wiring_.Zero([&](std::span<double> raw) {
      Require(ReadNow(), "read");
      Gather(raw);
    });
    if (config_.settings.clock().card()) StartClock();
    StartWatchdog();
  }

  ~QuanserCard() override {
    if (card_ == nullptr) return;
    const bool safe = !Write(config_.safe_inputs, false);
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

  Trip Read(int64_t /*ticks*/, std::span<double> measured, std::span<double> exact) override {
    if (watchdog_) {
      const int result = api_.reload_watchdog(card_);
      if (result <= 0)
        return Failure(result,
                       result == 0 ? "the card's watchdog expired" : "cannot reload the watchdog");
    }
    const int result = task_ != nullptr ? sample_result_ : ReadNow();
    if (result < 0 || (task_ != nullptr && result == 0))
      return Failure(result, "cannot read the card");
    Gather(measured);
    const Trip trip = wiring_.ToOutputs(measured);
    std::ranges::copy(measured, exact.begin());
    if (enabled_ && std::ranges::any_of(faults_, [](char level) { return level != 0; })) {
      return Failure(0, "the amplifier reports a fault or a stall");
    }
    return trip;
  }

  Trip Write(std::span<const double> inputs, bool enabled) override {
    for (int i = 0; i < std::ssize(inputs); ++i) volts_out_[i] = wiring_.ToVolts(i, inputs[i]);
    const int analog =
        api_.write_analog(card_, analog_outputs_.data(), analog_outputs_.size(), volts_out_.data());
    if (analog < 0) enabled = false;
    if (enabled != enabled_ && enables_.size() > 0) {
      std::ranges::fill(levels_, enabled ? 1 : 0);
      const int digital =
          api_.write_digital(card_, enables_.data(), enables_.size(), levels_.data());
      if (digital < 0) {
        enabled_ = true;  // A line may be high, so the next safe write lowers them all.
        return Failure(digital, "cannot switch the amplifier");
      }
    }
    enabled_ = enabled;
    return analog < 0 ? Failure(analog, "cannot write to the card") : Trip{};
  }

  Trip Recover() override {
    if (watchdog_) {
      // Clearing may restore the outputs from before the expiry, so safe ones follow at once.
      api_.stop_watchdog(card_);
      if (const int result = api_.clear_watchdog(card_); result < 0)
        return Failure(result, "cannot clear the watchdog");
    }
    enabled_ = true;
    const Trip failure = Write(config_.safe_inputs, false);
    const int result = watchdog_ ? api_.start_watchdog(card_, settings_.watchdog()) : 0;
    return result < 0 ? Failure(result, "cannot start the watchdog") : failure;
  }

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

  std::vector<double> Tares() const override { return wiring_.tares(); }

 private:
  static Trip Failure(int code, const char* what) {
    return {Fault::kDevice, -1, static_cast<double>(code), what};
  }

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
    Require(static_cast<int>(Write(config_.safe_inputs, false).value), "write to");
    if (enables_.size() + fault_lines_.size() > 0) {
      Prefer(api_.set_directions(card_, fault_lines_.data(), fault_lines_.size(), enables_.data(),
                                 enables_.size()),
             "set the digital directions of");
    }
    enabled_ = true;  // As far as is known, so that the lines are written.
    Require(static_cast<int>(Write(config_.safe_inputs, false).value), "write to");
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
    const bool virtual_plant = settings_.identifier().find(":189") != std::string::npos;
    Require(api_.set_overflow_mode(task_, virtual_plant ? QuanserApi::kOverflowSynchronise
                                                        : QuanserApi::kOverflowOverwrite),
            "set the overflow mode of");
    Require(api_.start_task(task_, QuanserApi::kHardwareClock0, 1 / config_.ports.sample_time_s,
                            QuanserApi::kEndless),
            "start the clock of");
  }

  void StartWatchdog() {
    const std::vector<int> low(enables_.size(), QuanserApi::kDigitalLow);
    int result = api_.set_analog_expiry(card_, analog_outputs_.data(), analog_outputs_.size(),
                                        volts_out_.data());
    // Some cards can only release their digital lines. The analog state alone stops the motor.
    if (result >= 0 && !low.empty())
      api_.set_digital_expiry(card_, enables_.data(), enables_.size(), low.data());
    if (result >= 0) result = api_.start_watchdog(card_, settings_.watchdog());
    watchdog_ = result >= 0;
    if (watchdog_ || config_.safety().no_watchdog()) return;
    Refuse("safety.no_watchdog",
           "the {} has no watchdog that makes its output safe ({}), so it stays driven if the "
           "server is "
           "killed or frozen; set this to true to accept that",
           Describe(), Explain(result));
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

  const RigConfig& config_;
  const v1::QuanserCard& settings_;
  QuanserApi api_;
  Wiring wiring_;
  ChannelList analog_outputs_, analog_inputs_, encoders_, enables_, fault_lines_;
  std::vector<double> volts_out_, volts_in_;
  std::vector<int32_t> counts_;
  std::vector<QuanserApi::Boolean> levels_, faults_;
  QuanserApi::Card card_ = nullptr;
  QuanserApi::Task task_ = nullptr;
  int sample_result_ = 0;
  int overflows_ = 0;
  bool watchdog_ = false;
  bool enabled_ = false;
};

}  // namespace

std::unique_ptr<Device> OpenQuanserCard(const RigConfig& config) {
  auto card = std::make_unique<QuanserCard>(config);
  card->Open();
  return card;
}

}  // namespace rigloop
