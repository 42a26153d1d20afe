#include "core/signals.h"

#include <algorithm>

#include "core/error.h"
#include "core/limits.h"

namespace rigloop {
namespace {

bool IsIdentifier(std::string_view name) {
  constexpr std::string_view kLetters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
  return !name.empty() && name.size() <= 80 && (name[0] < '0' || name[0] > '9') &&
         name.find_first_not_of(kLetters) == std::string_view::npos;
}

}  // namespace

int SignalTable::Add(const std::string& name) {
  if (!IsIdentifier(name)) {
    Refuse("", "'{}' cannot name a signal; use up to 80 letters, digits and _, with no digit first",
           name);
  }
  if (size() == limits::kSignals) Refuse("", "there are more than {} signals", limits::kSignals);
  Name(size(), name);
  names_.push_back(name);
  return size() - 1;
}

SignalGroup SignalTable::AddGroup(const std::vector<std::string>& names, std::string_view suffix) {
  const SignalGroup group{size(), static_cast<int>(names.size())};
  for (const std::string& name : names) Add(name + std::string(suffix));
  return group;
}

void SignalTable::Hide(SignalGroup group) {
  for (int i = 0; i < group.size; ++i) slots_.erase(names_[group.first + i]);
}

void SignalTable::Reveal(SignalGroup group) {
  for (int i = 0; i < group.size; ++i) Name(group.first + i, names_[group.first + i]);
}

void SignalTable::Name(int slot, const std::string& name) {
  if (!slots_.emplace(name, slot).second) {
    Refuse("", "there is already a signal named '{}'; choose another name", name);
  }
}

std::optional<int> SignalTable::Find(std::string_view name) const {
  const auto found = slots_.find(name);
  if (found == slots_.end()) return std::nullopt;
  return found->second;
}

int SignalTable::SlotOf(std::string_view name) const {
  if (const auto slot = Find(name)) return *slot;
  std::vector<std::string> known = names_;
  std::erase_if(known, [this](const std::string& other) { return !Find(other); });
  Refuse("", "there is no signal '{}' here; {}", name, Suggest(name, known));
}

std::vector<std::string> NumberedNames(std::string_view prefix, int count) {
  std::vector<std::string> names;
  for (int i = 1; i <= count; ++i) names.push_back(fmt::format("{}{}", prefix, i));
  return names;
}

}  // namespace rigloop
