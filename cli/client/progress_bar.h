#pragma once

#include <string>

#include "core/stopwatch.h"

namespace rigloop {

/// On standard error: one line that is redrawn on a terminal, or a line for each tenth in a log.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void Show(double fraction, const std::string& detail);

 private:
  bool terminal_;
  int shown_ = -1;
  Stopwatch stopwatch_;
};

}  // namespace rigloop
