#include "server/loop/command_watch.h"

namespace rigloop {

void CommandWatch::Start(int64_t delay_ticks) {
  awaited_.clear();
  delay_ticks_ = delay_ticks;
  any_due_on_time_ = false;
  missed_in_a_row_ = 0;
  missed_.reset();
}

std::optional<int> CommandWatch::Accept(int64_t frame_tick, int64_t now) {
  for (int age = 0; age < std::ssize(awaited_); ++age) {
    Awaited& awaited = awaited_[awaited_.size() - 1 - age];
    if (awaited.tick != frame_tick || frame_tick <= latest_answered_ ||
        now > frame_tick + delay_ticks_)
      continue;
    awaited.answered = true;
    latest_answered_ = frame_tick;
    return age;
  }
  ++counts_.late;
  return std::nullopt;
}

std::optional<Trip> CommandWatch::Judge(int64_t now) {
  for (; !awaited_.empty() && awaited_.front().tick + delay_ticks_ <= now; awaited_.pop_front()) {
    const bool answered = awaited_.front().answered;
    ++counts_.due;
    counts_.on_time += answered ? 1 : 0;
    any_due_on_time_ = any_due_on_time_ || answered;
    missed_in_a_row_ = answered ? 0 : missed_in_a_row_ + 1;
    (missed_ <<= 1)[0] = !answered;
  }
  if (missed_in_a_row_ >= allowed_.trip) {
    return Trip{.fault = Fault::kCommandsMissing, .value = static_cast<double>(missed_in_a_row_)};
  }
  if (on_time_rate() < allowed_.least_on_time - 1e-9) {
    return Trip{.fault = Fault::kCommandsLate, .value = on_time_rate()};
  }
  return std::nullopt;
}

CommandWatch::Hold CommandWatch::hold() const {
  if (!any_due_on_time_ || missed_in_a_row_ > allowed_.hold) return Hold::kSafe;
  return missed_in_a_row_ > 0 ? Hold::kRepeating : Hold::kFresh;
}

}  // namespace rigloop
