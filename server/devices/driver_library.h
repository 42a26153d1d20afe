#pragma once

#include <memory>
#include <string>
#include <vector>

namespace rigloop {

/// A vendor's library, loaded at run time so that building needs no SDK.
class DriverLibrary {
 public:
  /// Loads the first of `files` that exists. @throws std::runtime_error naming them all.
  explicit DriverLibrary(const std::vector<std::string>& files);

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

/// `setting`, or the emulated card that ships with the server if that is "emulator".
std::string LibraryFile(const std::string& setting, const std::string& api);

}  // namespace rigloop
