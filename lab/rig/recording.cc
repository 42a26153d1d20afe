#include "lab/rig/recording.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <span>

#include "core/file.h"

namespace rigloop {

Recording::Recording(std::filesystem::path path, const std::vector<std::string>& columns)
    : path_(std::move(path)), columns_(columns.size()) {
  if (!std::filesystem::is_other(path_)) {
    marker_ = path_.string() + ".incomplete";
    WriteFile(marker_, "");
  }
  descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor_ < 0)
    throw std::system_error(errno, std::generic_category(), "cannot write " + path_.string());
  Write(fmt::format("{}\n", fmt::join(columns, ",")));
}

Recording::~Recording() { ::close(descriptor_); }

void Recording::Append(const v1::Frames& frames) {
  std::string text;
  for (int i = 0; i < frames.ticks_size(); ++i) {
    const int64_t gap = rows_++ == 0 ? 0 : frames.ticks(i) - last_tick_ - 1;
    last_tick_ = frames.ticks(i);
    missing_ += gap;
    if (gap > 0) text += fmt::format("# gap: {} ticks are missing\n", gap);
    text += fmt::format("{}\n",
                        fmt::join(std::span(frames.values().data() + i * columns_, columns_), ","));
  }
  Write(text);
}

void Recording::Complete() {
  if (marker_.empty()) return;
  if (::fsync(descriptor_) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot write " + path_.string());
  std::filesystem::remove(marker_);
}

void Recording::Write(const std::string& text) {
  if (!WriteAll(descriptor_, text)) {
    const int cause = errno;
    std::ignore = ::ftruncate(descriptor_, bytes_);  // Back to a whole row.
    throw std::system_error(cause, std::generic_category(),
                            "the recording in " + path_.string() + " is incomplete");
  }
  bytes_ += std::ssize(text);
}

}  // namespace rigloop
