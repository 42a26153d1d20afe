#include "core/shared_library.h"

#include <dlfcn.h>
#include <fmt/ranges.h>

#include <filesystem>

namespace rigloop {

SharedLibrary::SharedLibrary(const std::vector<std::string>& files, std::string_view what) {
  std::vector<std::string> errors;
  for (const std::string& file : files) {
    file_ = file;
    handle_ = ::dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) return;
    errors.emplace_back(::dlerror());
  }
  throw std::runtime_error(fmt::format("cannot load {} ({})", what, fmt::join(errors, "; ")));
}

SharedLibrary::Symbol SharedLibrary::operator[](const char* name) const {
  void* const address = ::dlsym(handle_, name);
  if (address == nullptr)
    throw std::runtime_error(fmt::format("{} has no function {}", file_, name));
  return Symbol(address);
}

std::string BundledLibrary(std::string_view name) {
  const std::filesystem::path programs =
      std::filesystem::read_symlink("/proc/self/exe").parent_path();
  return programs.parent_path() / "lib" / "rigloop" / fmt::format("lib{}.so", name);
}

}  // namespace rigloop
