#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>

#include "scope/http_server.h"
#include "scope/rig_feed.h"

namespace rigloop {

/// The scope's page and what it asks for. Pages pull, so a frozen one costs nothing.
class Scope {
 public:
  struct Options {
    RigFeed::Connect connect;
    std::string rig;  // If empty, the first is shown and all are stopped.
    std::filesystem::path runs;
    bool control = false;  // Whether a page may tune and clear.
  };

  explicit Scope(Options options);

  HttpReply Answer(const HttpRequest& request) const;

 private:
  HttpReply Get(const std::string& path) const;
  HttpReply Post(const std::string& path, const nlohmann::json& body) const;
  nlohmann::json Status() const;

  Options options_;
  RigFeed feed_;
};

}  // namespace rigloop
