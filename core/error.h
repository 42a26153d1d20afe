#pragma once

#include <fmt/format.h>

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace rigloop {

/// A file, argument or request is at fault; nothing was changed. Any other exception is a failure
/// while running.
class InputError : public std::runtime_error {
 public:
  /// `key` is the path of the setting at fault, such as `guide.q[2]`, or empty.
  InputError(std::string key, std::string reason);

  const std::string& key() const { return key_; }
  const std::string& reason() const { return reason_; }

 private:
  std::string key_;
  std::string reason_;
};

template <typename... Args>
[[noreturn]] void Refuse(std::string_view key, fmt::format_string<Args...> reason, Args&&... args) {
  throw InputError(std::string(key), fmt::format(reason, std::forward<Args>(args)...));
}

/// `outer.inner`, or `outer[1]` when `inner` is an index.
std::string JoinKeys(std::string_view outer, std::string_view inner);

inline std::string IndexedKey(std::string_view key, size_t index) {
  return fmt::format("{}[{}]", key, index);
}

/// Runs `body`, and puts `key` before the key of any InputError that it throws.
template <typename Body>
auto Within(std::string_view key, const Body& body) -> decltype(body()) {
  try {
    return body();
  } catch (const InputError& error) {
    throw InputError(JoinKeys(key, error.key()), error.reason());
  }
}

/// "did you mean 'x'?" when one of `known` is close to `word`; otherwise the list of them.
std::string Suggest(std::string_view word, const std::vector<std::string>& known);

/// Runs a program's body and prints what it throws. Returns the exit status: the body's own, 2 for
/// an InputError, 1 for any other failure.
int ExitStatusOf(const std::function<int()>& body) noexcept;

}  // namespace rigloop
