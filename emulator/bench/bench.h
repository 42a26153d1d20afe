#pragma once

#include <memory>

#include "emulator/bench/card_file.h"
#include "plant_sim/effects.h"
#include "plant_sim/model.h"

namespace rigloop {

/// An amplifier, a motor and sensors behind a card's terminals, in volts and counts. It runs on by
/// the clock between calls. Its parameters are the data sheets', not quite the built-in models'.
class Bench {
 public:
  enum class Kind { kLink, kQube };

  /// Returns null if another process has the card. @throws InputError if `name` is no card's file.
  static std::unique_ptr<Bench> Open(Kind kind, const std::string& name);
  Bench(Kind kind, std::unique_ptr<CardFile> file);
  /// Leaves the outputs as they are, as a real card may.
  ~Bench();

  /// Brings the plant and the watchdog up to now. Call before each access.
  void CatchUp();

  double ReadAnalog(unsigned channel);
  int64_t ReadEncoder(unsigned channel);
  void WriteAnalog(double volts);
  void WriteEnable(bool high);

  CardState& state() { return **file_; }
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
  std::unique_ptr<CardFile> file_;
  std::unique_ptr<Model> model_;
  Effects delay_;
  Random random_;
  int64_t time_ns_;
  std::array<double, 2> angles_{};
  double counted_ = 0;  // The arm's angle, as its encoder has followed it.
};

}  // namespace rigloop
