#include "server/devices/driver_library.h"

#include <dlfcn.h>
#include <fmt/ranges.h>

#include <filesystem>

namespace rigloop {

DriverLibrary::DriverLibrary(const std::vector<std::string>& files) {
  std::vector<std::string> errors;
  for (const std::string& file : files) {
    file_ = file;
    handle_ = ::dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) return;
    errors.emplace_back(::dlerror());
  }
  throw std::runtime_error(
      fmt::format("cannot load the card's library; install it, or name it as `library` ({})",
                  fmt::join(errors, "; ")));
}

DriverLibrary::Symbol DriverLibrary::operator[](const char* name) const {
  void* const address = ::dlsym(handle_, name);
  if (address == nullptr)
    throw std::runtime_error(fmt::format("{} has no function {}", file_, name));
  return Symbol(address);
}

std::string LibraryFile(const std::string& setting, const std::string& api) {
  if (setting != "emulator") return setting;
  const std::filesystem::path programs =
      std::filesystem::read_symlink("/proc/self/exe").parent_path();
  return programs.parent_path() / "lib" / "rigloop" / fmt::format("lib{}-emulator.so", api);
}

}  // namespace rigloop
