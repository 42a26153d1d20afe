// status, stop, clear and tune: one call each, which answers with the state of the rigs.
#include <boost/algorithm/string/case_conv.hpp>

#include "cli/client/server_flags.h"
#include "cli/common/commands.h"
#include "client/rigs.h"
#include "core/error.h"

namespace rigloop {
namespace {

Json ByName(const google::protobuf::RepeatedPtrField<v1::Parameter>& values) {
  Json object = Json::object();
  for (const v1::Parameter& value : values) object[value.name()] = value.value();
  return object;
}

Json StatusAsJson(const v1::RigStatus& rig) {
  Json object{{"name", rig.name()},
              {"state", boost::to_lower_copy(std::string(v1::RigStatus::State_Name(rig.state())))},
              {"device", rig.device()},
              {"best_effort", rig.best_effort()},
              {"holder", rig.has_holder() ? Json(rig.holder()) : Json()},
              {"watchers", rig.watchers()},
              {"trips", rig.trips()},
              {"values", ByName(rig.values())}};
  if (rig.has_fault()) object.update({{"fault", rig.fault()}, {"trip_file", rig.trip_file()}});
  if (rig.safe_write_failed()) object["safe_write_failed"] = true;
  if (!rig.tunable().empty()) object["tunable"] = ByName(rig.tunable());
  object["timing"] = ToJson(rig.timing());
  return object;
}

struct Operate {
  void Declare(CLI::App& app) {
    server.DeclareRunning(app);
    AddJsonFlag(app, json);
  }

  void Print(const v1::RigStatuses& statuses) const {
    Json rigs = Json::array();
    for (const v1::RigStatus& rig : statuses.rigs()) {
      rigs.push_back(StatusAsJson(rig));
      if (json) continue;
      rigs.back()["timing"] = DescribeTiming(rig.timing());
      if (rigs.size() > 1) fmt::print("\n");
      PrintResult(rigs.back(), false);
    }
    if (json) return PrintResult({{"rigs", rigs}}, true);
    if (rigs.empty()) fmt::print("The server is up, and has no rig.\n");
  }

  ServerFlags server;
  bool json = false;
};

struct Status : Operate {
  void Run() const { Print(RigStatus(server.ConnectToRunning(), server.RigName())); }
};

struct Stop : Operate {
  void Run() const { Print(StopRig(server.ConnectToRunning(), server.RigName())); }
};

struct Clear : Operate {
  void Run() const {
    const v1::RigStatuses statuses = ClearRig(server.ConnectToRunning(), server.RigName());
    for (const v1::RigStatus& rig : statuses.rigs()) {
      if (rig.has_fault())
        throw std::runtime_error(fmt::format("{} is still tripped: {}", rig.name(), rig.fault()));
    }
    Print(statuses);
  }
};

struct Tune : Operate {
  void Declare(CLI::App& app) {
    app.add_option("ASSIGNMENT", assignments,
                   "Such as reference=20deg or k1=1.6; `status` lists the names")
        ->required();
    Operate::Declare(app);
  }

  void Run() const {
    v1::TuneRequest request;
    request.set_rig(server.RigName());
    for (const std::string& assignment : assignments) {
      const size_t equals = assignment.find('=');
      if (equals == std::string::npos) Refuse("", "write '{}' as NAME=VALUE", assignment);
      v1::Parameter& value = *request.add_values();
      value.set_name(assignment.substr(0, equals));
      value.set_value(Within(value.name(), [&] {
        return ParseQuantity(assignment.substr(equals + 1), Quantity::kPlain);
      }));
    }
    const v1::RigStatuses statuses = TuneRig(server.ConnectToRunning(), request);
    if (statuses.rigs().empty()) Refuse("", "the server has no rig");
    Print(statuses);
  }

  std::vector<std::string> assignments;
};

}  // namespace

void AddOperate(CLI::App& app) {
  AddCommand<Status>(app, "status", "Show the state and timing of a server's rigs");
  AddCommand<Stop>(app, "stop", "Trip every rig of a server, or the one named");
  AddCommand<Clear>(app, "clear", "Clear a rig's trip, which leaves it disarmed");
  AddCommand<Tune>(app, "tune", "Change the reference or a gain of a deployed policy");
}

}  // namespace rigloop
