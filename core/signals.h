#pragma once

#include <Eigen/Core>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rigloop {

/// The present value of every signal of one loop. It is all the state that a controller has, so
/// one compiled controller serves any number of plants, and any part of it can be recorded.
using Signals = std::span<double>;

/// Adjacent signals that form a vector.
struct SignalGroup {
  int first = 0;
  int size = 0;

  Eigen::Map<Eigen::VectorXd> In(Signals signals) const { return {signals.data() + first, size}; }
  std::span<double> Span(Signals signals) const { return signals.subspan(first, size); }
};

/// Gives each named signal its slot in `Signals`.
class SignalTable {
 public:
  /// @throws InputError if the name is taken or is not an identifier, or the table is full.
  int Add(const std::string& name);
  SignalGroup AddGroup(const std::vector<std::string>& names, std::string_view suffix = "");

  /// A hidden signal keeps its slot, but Find no longer knows it, and its name is free again.
  void Hide(SignalGroup group);
  /// Undoes Hide. @throws InputError if a name has been taken since.
  void Reveal(SignalGroup group);

  std::optional<int> Find(std::string_view name) const;
  /// @throws InputError, with a suggestion, if there is no such signal.
  int SlotOf(std::string_view name) const;

  int size() const { return static_cast<int>(names_.size()); }
  const std::vector<std::string>& names() const { return names_; }

 private:
  void Name(int slot, const std::string& name);

  std::vector<std::string> names_;
  std::map<std::string, int, std::less<>> slots_;
};

/// prefix1, prefix2 and so on.
std::vector<std::string> NumberedNames(std::string_view prefix, int count);

}  // namespace rigloop
