#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rigloop {

/// Code that is loaded at run time: a card's driver, a plug-in or the torch engine.
class SharedLibrary {
 public:
  /// Loads the first of `files` that exists. @throws std::runtime_error naming `what` and them.
  SharedLibrary(const std::vector<std::string>& files, std::string_view what);

  /// Converts to a pointer to any function. @throws std::runtime_error if there is no such symbol.
  class Symbol {
   public:
    explicit Symbol(void* address) : address_(address) {}
    template <typename Function>
    operator Function*() const {  // NOLINT(google-explicit-constructor)
      return reinterpret_cast<Function*>(address_);
    }

   private:
    void* address_;
  };
  Symbol operator[](const char* name) const;

 private:
  std::string file_;
  void* handle_ = nullptr;  // Never closed, since a driver may keep threads of its own.
};

/// The file of a library that is installed with this program.
std::string BundledLibrary(std::string_view name);

}  // namespace rigloop
