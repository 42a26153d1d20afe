#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace rigloop::testing {

using Arguments = std::vector<std::string>;

struct Outcome {
  int status = 0;  // 128 + the signal, if one ended it.
  std::string out;
  std::string err;

  /// Throws, with `err`, unless the status is `expected` and `out` is JSON.
  nlohmann::json Json(int expected = 0) const;
};

/// A program in the background, which is killed if it outlives this object.
class Process {
 public:
  /// `program` is one of the build's, or else is looked for on the PATH.
  Process(const std::string& program, const Arguments& arguments,
          const std::map<std::string, std::string>& environment = {});
  ~Process();

  void Signal(int signal) const;
  /// What it has printed so far.
  std::string out() const;
  std::string err() const;
  int pid() const;
  Outcome Wait();

 private:
  struct Child;

  std::unique_ptr<Child> child_;
};

/// Runs `rigloop` to its end.
Outcome Rigloop(const Arguments& arguments);

/// `rigloop serve` on a free port, ready for clients.
class ServerProcess : public Process {
 public:
  explicit ServerProcess(Arguments arguments = {},
                         const std::map<std::string, std::string>& environment = {});

  const std::string& address() const { return address_; }

 private:
  std::string address_;
};

/// Polls until `condition` holds. Returns false after `seconds`.
bool Eventually(const std::function<bool()>& condition, double seconds = 30);

/// A folder that is removed with this object.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  std::string operator/(const std::string& name) const { return path_ / name; }
  /// Returns the file's path.
  std::string Write(const std::string& name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

}  // namespace rigloop::testing
