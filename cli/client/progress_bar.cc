#include "cli/client/progress_bar.h"

#include <fmt/format.h>
#include <unistd.h>

namespace rigloop {

ProgressBar::ProgressBar() : terminal_(::isatty(STDERR_FILENO) == 1) {}

ProgressBar::~ProgressBar() {
  if (terminal_ && shown_ >= 0) std::fputc('\n', stderr);
}

void ProgressBar::Show(double fraction, const std::string& detail) {
  const int step = static_cast<int>(fraction * (terminal_ ? 200 : 10));
  if (step == shown_) return;
  shown_ = step;
  const std::string line = fmt::format("[{:.<24}] {:3.0f} %  {:.0f} s  {}",
                                       std::string(static_cast<size_t>(24 * fraction), '#'),
                                       100 * fraction, stopwatch_.seconds(), detail);
  std::fprintf(stderr, terminal_ ? "\r%s\033[K" : "%s\n", line.c_str());
}

}  // namespace rigloop
