#include "cli/client/progress_bar.h"
#include "cli/client/server_flags.h"
#include "cli/common/commands.h"
#include "client/rig_control.h"
#include "compile/model.h"
#include "lab/experiments/policy.h"
#include "lab/rig/excitation.h"
#include "lab/rig/recording.h"

namespace rigloop {
namespace {

struct Record {
  void Declare(CLI::App& app) {
    app.add_option("RIG", server.rig,
                   "A built-in name or a TOML file; with --server, one of its rigs")
        ->required();
    app.add_option("--signal", config.signal, "chirp, prbs, multisine, square or step")->required();
    out.Declare(app, "--out", "The CSV file, which is written as the rig runs")->required();
    AddQuantity(app, "--amplitude", amplitude, Quantity::kPlain,
                "The peak, in the input's unit (a tenth of its range)");
    AddQuantity(app, "--duration", duration_s, Quantity::kTime,
                "How long (20 s, or 200 ticks if that is longer)");
    AddQuantity(app, "--low", low_hz, Quantity::kPlain,
                "The lowest frequency in Hz (--high / 30); a square wave has twice this");
    AddQuantity(app, "--high", high_hz, Quantity::kPlain,
                "The highest frequency in Hz (15, or a fifth of the sample rate)");
    app.add_option("--policy", policy_path,
                   "Add the signal to this stabilising controller's command")
        ->type_name("POLICY");
    AddOverrides(app, server.rig_overrides);
    server.Declare(app);
    AddJsonFlag(app, json);
  }

  void AddExcitation(const v1::Model& model, v1::Begin& begin) {
    const Ports ports = PortsOf(model);
    const int inputs = ports.input_count();
    config.sample_time_s = ports.sample_time_s;
    config.ticks = FirstTickFrom(duration_s.value_or(std::max(20.0, 200 * ports.sample_time_s)),
                                 ports.sample_time_s);
    const int64_t most_ticks = limits::kMessageBytes / sizeof(double) / inputs * 9 / 10;
    if (config.ticks < 2 || config.ticks > most_ticks)
      Refuse("--duration", "is {} ticks; a recording has 2 to {}", config.ticks, most_ticks);
    config.high_hz = high_hz.value_or(std::min(15.0, 0.2 / ports.sample_time_s));
    config.low_hz = low_hz.value_or(config.high_hz / 30);
    begin.mutable_excitation()->Resize(static_cast<int>(config.ticks * inputs), 0);
    for (int i = 0; i < inputs; ++i) {
      const Channel& input = ports.inputs[i];
      const double centre = model.inputs(i).has_offset() ? input.offset : model.inputs(i).safe();
      const double peak = amplitude.value_or((input.max - input.min) / 10);
      if (!std::isfinite(peak))
        Refuse("--amplitude", "is needed, because {} has no min and max", input.name);
      if (input.Clamp(centre + peak) != centre + peak ||
          input.Clamp(centre - peak) != centre - peak) {
        Refuse("--amplitude", "is {:g} about {:g}, but the rig keeps {} within {:g} to {:g}", peak,
               centre, input.name, input.min, input.max);
      }
      const std::vector<double> wave = MakeExcitation(config, i, inputs);
      for (int tick = 0; tick < config.ticks; ++tick)
        begin.set_excitation(tick * inputs + i, (policy_path ? 0 : centre) + peak * wave[tick]);
    }
  }

  void Run() {
    out.RequireWritable();
    v1::Open open;
    v1::Begin begin;
    open.mutable_controller();
    if (policy_path) {
      const v1::Policy policy = ReadPolicy(*policy_path);
      *open.mutable_model() = policy.experiment().model();
      *open.mutable_controller() = policy.controller();
      if (policy.has_actor()) *begin.mutable_rollout()->mutable_actor() = policy.actor();
    }
    const PlantAccess plants = server.Connect();
    const v1::RigStatus& rig = plants.rig.value();
    AddExcitation(rig.model(), begin);
    open.mutable_task()->set_duration(static_cast<double>(config.ticks) * config.sample_time_s);
    const std::vector<std::string> columns = TraceColumns(rig.model(), rig.simulated());
    begin.mutable_rollout()->mutable_signals()->Assign(columns.begin(), columns.end());
    begin.mutable_rollout()->set_every_tick(true);

    CatchInterrupts();
    RigControl control(plants.connection, rig.name(), open, Interrupted);
    control.Begin(begin);
    const std::string path = out.path.value();
    Recording recording(path, columns);
    {
      ProgressBar bar;
      while (const auto frames = control.NextFrames()) {
        recording.Append(*frames);
        bar.Show(static_cast<double>(recording.rows() + recording.missing()) /
                     static_cast<double>(config.ticks + 1),
                 "recording");
      }
    }
    if (control.ended().ending() != v1::TIME_LIMIT) {
      throw std::runtime_error(fmt::format("{}; {} holds the {} rows before that",
                                           control.ended().reason(), path, recording.rows()));
    }
    recording.Complete();
    PrintResult({{"file", path},
                 {"rows", recording.rows()},
                 {"missing_ticks", recording.missing()},
                 {"timing", ToJson(control.ended().timing())}},
                json);
  }

  ExcitationConfig config;
  OutputFile out;
  std::optional<double> amplitude, duration_s, low_hz, high_hz;
  std::optional<std::string> policy_path;
  ServerFlags server;
  bool json = false;
};

}  // namespace

void AddRecord(CLI::App& app) {
  AddCommand<Record>(app, "record", "Excite a rig within its limits, and record it");
}

}  // namespace rigloop
