// Quanser's HIL C API over an emulated bench. The identifier names the card's file.
#include <cmath>
#include <cstdio>
#include <map>
#include <thread>

#include "emulator/bench/bench.h"

using rigloop::Bench;

namespace {

/// The vendor's numbers, which are returned negated.
enum Error {
  kInvalidArgument = 4,
  kBoardNotFound = 108,
  kBoardInUse = 109,
  kNoDriver = 179,
  kRangesUnsupported = 460,
  kDirectionsUnsupported = 464,
  kQuadratureUnsupported = 467,
  kWatchdogUnsupported = 595,
  kAnalogExpiryNotZero = 601,
  // The vendor's number for this is not known here.
  kWatchdogExpired = 9001,
};

constexpr int kEncoderBits = 24;

struct Card {
  /// Whether the card answers, and its watchdog has not locked it.
  int Access(bool writing) const {
    bench->CatchUp();
    const rigloop::CardState& card = bench->state();
    if ((writing ? card.writes_fail : card.reads_fail) != 0) return -kBoardNotFound;
    return card.expired() ? -kWatchdogExpired : 0;
  }
  bool qube() const { return bench->kind() == Bench::Kind::kQube; }
  bool Has(const uint32_t* channels, uint32_t count, uint32_t on_qube, uint32_t on_card) const {
    return std::all_of(channels, channels + count,
                       [&](uint32_t channel) { return channel < (qube() ? on_qube : on_card); });
  }

  std::unique_ptr<Bench> bench;
  bool enable_is_output = false;
  int64_t watchdog_ns = 0;
};

struct Task {
  Card* card;
  std::vector<uint32_t> analog, encoders, digital;
  int64_t period_ns = 0;
  int64_t next_ns = 0;
  int overflows = 0;
};

}  // namespace

extern "C" {

int hil_open(const char* type, const char* identifier, Card** card) try {
  const std::string_view name = type;
  const bool qube = name == "qube_servo2_usb" || name == "qube_servo3_usb";
  if (!qube && name != "q2_usb" && name != "q8_usb") return -kNoDriver;
  const std::string file = std::string_view(identifier).contains('/')
                               ? identifier
                               : std::string(name) + "-" + identifier;
  auto bench = Bench::Open(qube ? Bench::Kind::kQube : Bench::Kind::kLink, file);
  if (bench == nullptr) return -kBoardInUse;
  *card = new Card{std::move(bench), qube};
  return 0;
} catch (const std::exception&) {
  return -kBoardNotFound;
}

int hil_close(Card* card) {
  delete card;
  return 0;
}

int hil_set_card_specific_options(Card* /*card*/, const char* /*options*/, size_t /*size*/) {
  return 0;
}

int hil_set_analog_input_ranges(Card* card, const uint32_t* channels, uint32_t count,
                                const double* /*min*/, const double* /*max*/) {
  if (card->qube()) return -kRangesUnsupported;
  return card->Has(channels, count, 1, 2) ? 0 : -kInvalidArgument;
}

int hil_set_analog_output_ranges(Card* card, const uint32_t* channels, uint32_t count,
                                 const double* min, const double* max) {
  return hil_set_analog_input_ranges(card, channels, count, min, max);
}

int hil_set_digital_directions(Card* card, const uint32_t* /*inputs*/, uint32_t /*input_count*/,
                               const uint32_t* outputs, uint32_t output_count) {
  if (card->qube()) return -kDirectionsUnsupported;
  card->enable_is_output = std::count(outputs, outputs + output_count, 0) > 0;
  return 0;
}

int hil_set_encoder_quadrature_mode(Card* card, const uint32_t* /*channels*/, uint32_t count,
                                    const int* modes) {
  if (card->qube()) return -kQuadratureUnsupported;
  return std::count(modes, modes + count, 4) == count ? 0 : -kInvalidArgument;
}

int hil_read(Card* card, const uint32_t* analog, uint32_t analog_count, const uint32_t* encoders,
             uint32_t encoder_count, const uint32_t* digital, uint32_t digital_count,
             const uint32_t* /*other*/, uint32_t other_count, double* volts, int32_t* counts,
             char* levels, double* /*other_values*/) {
  if (!card->Has(analog, analog_count, 1, 2) || !card->Has(encoders, encoder_count, 2, 2) ||
      !card->Has(digital, digital_count, 3, 8) || other_count > 0) {
    return -kInvalidArgument;
  }
  if (const int error = card->Access(false)) return error;
  for (uint32_t i = 0; i < analog_count; ++i) volts[i] = card->bench->ReadAnalog(analog[i]);
  for (uint32_t i = 0; i < encoder_count; ++i) {
    counts[i] =
        static_cast<int32_t>(card->bench->ReadEncoder(encoders[i]) << (32 - kEncoderBits)) >>
        (32 - kEncoderBits);
  }
  for (uint32_t i = 0; i < digital_count; ++i)
    levels[i] = digital[i] == 0 && card->bench->state().amplifier_fault != 0 ? 1 : 0;
  return 0;
}

int hil_write_analog(Card* card, const uint32_t* channels, uint32_t count, const double* volts) {
  if (!card->Has(channels, count, 1, 2)) return -kInvalidArgument;
  if (const int error = card->Access(true)) return error;
  for (uint32_t i = 0; i < count; ++i) {
    if (channels[i] == 0) card->bench->WriteAnalog(volts[i]);
  }
  return 0;
}

int hil_write_digital(Card* card, const uint32_t* channels, uint32_t count, const char* levels) {
  if (!card->Has(channels, count, 1, 8)) return -kInvalidArgument;
  if (const int error = card->Access(true)) return error;
  for (uint32_t i = 0; i < count; ++i) {
    if (channels[i] == 0) card->bench->WriteEnable(card->enable_is_output && levels[i] != 0);
  }
  return 0;
}

int hil_task_create_reader(Card* card, uint32_t /*samples*/, const uint32_t* analog,
                           uint32_t analog_count, const uint32_t* encoders, uint32_t encoder_count,
                           const uint32_t* digital, uint32_t digital_count,
                           const uint32_t* /*other*/, uint32_t /*other_count*/, Task** task) {
  *task = new Task{card,
                   {analog, analog + analog_count},
                   {encoders, encoders + encoder_count},
                   {digital, digital + digital_count}};
  return 0;
}

// Only overwriting is emulated.
int hil_task_set_buffer_overflow_mode(Task* /*task*/, int mode) {
  return mode == 1 ? 0 : -kInvalidArgument;
}

int hil_task_get_buffer_overflows(Task* task) { return task->overflows; }

int hil_task_start(Task* task, int /*clock*/, double hertz, uint32_t /*samples*/) {
  task->period_ns = std::llround(1e9 / hertz);
  task->next_ns = task->card->bench->state().now_ns();
  return 0;
}

int hil_task_read(Task* task, uint32_t samples, double* volts, int32_t* counts, char* levels,
                  double* other) {
  if (samples != 1) return -kInvalidArgument;
  if (task->period_ns == 0) return 0;
  const int64_t early_ns = task->next_ns - task->card->bench->state().now_ns();
  std::this_thread::sleep_for(std::chrono::nanoseconds(early_ns));
  const int64_t missed = std::max<int64_t>(-early_ns / task->period_ns, 0);
  task->overflows += static_cast<int>(missed);
  task->next_ns += (1 + missed) * task->period_ns;
  const int error = hil_read(task->card, task->analog.data(), task->analog.size(),
                             task->encoders.data(), task->encoders.size(), task->digital.data(),
                             task->digital.size(), nullptr, 0, volts, counts, levels, other);
  return error < 0 ? error : 1;
}

int hil_task_stop(Task* task) {
  task->period_ns = 0;
  return 0;
}

int hil_task_delete(Task* task) {
  delete task;
  return 0;
}

int hil_watchdog_set_analog_expiration_state(Card* card, const uint32_t* channels, uint32_t count,
                                             const double* volts) {
  if (std::count(volts, volts + count, 0.0) != count) return -kAnalogExpiryNotZero;
  card->bench->state().expiry_zeroes_volts = std::count(channels, channels + count, 0) > 0;
  return 0;
}

int hil_watchdog_set_digital_expiration_state(Card* card, const uint32_t* channels, uint32_t count,
                                              const int* states) {
  for (uint32_t i = 0; i < count; ++i) {
    if (channels[i] == 0) card->bench->state().expiry_lowers_enable = states[i] == 0;
  }
  return 0;
}

int hil_watchdog_start(Card* card, double timeout_s) {
  rigloop::CardState& state = card->bench->state();
  if (state.no_watchdog != 0) return -kWatchdogUnsupported;
  if (state.reads_fail != 0 && state.writes_fail != 0) return -kBoardNotFound;  // Unplugged.
  card->bench->CatchUp();
  card->watchdog_ns = std::llround(1e9 * timeout_s);
  state.watchdog_deadline_ns = state.now_ns() + card->watchdog_ns;
  return 0;
}

int hil_watchdog_reload(Card* card) {
  const int error = card->Access(false);
  if (error < 0) return error == -kWatchdogExpired ? 0 : error;
  rigloop::CardState& state = card->bench->state();
  state.watchdog_deadline_ns = state.now_ns() + card->watchdog_ns;
  return 1;
}

// Stopping does not clear an expiry.
int hil_watchdog_stop(Card* card) {
  card->bench->CatchUp();
  card->bench->state().watchdog_deadline_ns = 0;
  return 0;
}

int hil_watchdog_clear(Card* card) {
  hil_watchdog_stop(card);
  card->bench->state().expiry_latched = false;
  return 0;
}

int msg_get_error_messageA(const char* /*locale*/, int error, char* text, size_t size) {
  static const std::map<int, const char*> messages{
      {kInvalidArgument, "the card has no such channel or setting"},
      {kBoardNotFound, "the card was not found"},
      {kBoardInUse, "another process has the card open"},
      {kNoDriver, "the emulator has no card of this type"},
      {kWatchdogUnsupported, "the card has no watchdog"},
      {kAnalogExpiryNotZero, "the watchdog can only set an analog output to 0 V"},
      {kWatchdogExpired, "the watchdog has expired"}};
  const auto found = messages.find(-error);
  return std::snprintf(text, size, "%s", found == messages.end() ? "unsupported" : found->second);
}

}  // extern "C"
