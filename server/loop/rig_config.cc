#include "server/loop/rig_config.h"

#include <cmath>
#include <set>

#include "compile/model.h"
#include "core/error.h"
#include "core/quantity.h"
#include "settings/fields.h"

namespace rigloop {
namespace {

/// Sorts keyed entries by channel: the inputs', then the outputs'.
template <typename Entry>
std::pair<std::vector<Entry>, std::vector<Entry>> ByChannel(
    std::string_view key, const google::protobuf::RepeatedPtrField<Entry>& entries,
    const Ports& ports) {
  std::vector<Channel> channels = ports.inputs;
  channels.insert(channels.end(), ports.outputs.begin(), ports.outputs.end());
  std::vector<Entry> all(channels.size());
  for (const Entry& entry : entries)
    all[RequireChannel(JoinKeys(key, entry.name()), channels, entry.name())] = entry;
  const auto split = all.begin() + ports.input_count();
  return {{all.begin(), split}, {split, all.end()}};
}

void Tighten(const v1::Limit& limit, bool input, v1::Channel& channel) {
  const std::string key = JoinKeys("limits", channel.name());
  if (input ? limit.has_coast() || limit.has_fastest() : limit.has_slew() || limit.has_current()) {
    Refuse(key, "slew and current are for inputs; coast and fastest are for outputs");
  }
  if (limit.has_min() && !(channel.has_min() && channel.min() > limit.min()))
    channel.set_min(limit.min());
  if (limit.has_max() && !(channel.has_max() && channel.max() < limit.max()))
    channel.set_max(limit.max());
  if (channel.has_min() && channel.has_max() && channel.min() >= channel.max()) {
    Refuse(key, "leaves no range: min is {:g} and max is {:g}", channel.min(), channel.max());
  }
}

void CheckWiring(const RigConfig& config) {
  std::set<std::tuple<bool, int, int, int>> taken;
  for (const bool input : {true, false}) {
    const std::vector<Channel>& channels = input ? config.ports.inputs : config.ports.outputs;
    for (size_t i = 0; i < channels.size(); ++i) {
      const v1::Wire& wire = (input ? config.input_wires : config.output_wires)[i];
      const std::string key = JoinKeys("wiring", channels[i].name);
      if (!wire.has_name()) Refuse(key, "is missing; a card needs the wiring of every channel");
      if (wire.scale() == 0) Refuse(key + ".scale", "cannot be 0");
      if (wire.pins_size() != 0 && wire.pins_size() != 2)
        Refuse(key + ".pins", "needs two numbers, for A and B");
      if (!wire.pins().empty() && wire.channel() != 0)
        Refuse(key + ".channel",
               "must be 0 on an NI counter; give each encoder its own `subdevice`");
      if (!taken.emplace(input, wire.kind(), wire.subdevice(), wire.channel()).second) {
        Refuse(key + ".channel", "is {}, which another wire already uses", wire.channel());
      }
      if (!input) continue;
      if (wire.kind() != v1::Wire::ANALOG) Refuse(key + ".kind", "must be analog for an input");
      for (const double end : {channels[i].min, channels[i].max}) {
        if (std::abs((end - wire.offset()) / wire.scale()) <= wire.range()) continue;
        Refuse(JoinKeys("limits", channels[i].name),
               "needs a min and a max that the card's {:g} V can reach", wire.range());
      }
    }
  }
}

}  // namespace

RigConfig::RigConfig(v1::Rig given) : settings(std::move(given)) {
  v1::Model& model = *settings.mutable_model();
  ports = Within("model", [&] { return PortsOf(model); });
  std::tie(input_limits, output_limits) = ByChannel("limits", settings.limits(), ports);
  std::tie(input_wires, output_wires) = ByChannel("wiring", settings.wiring(), ports);
  rests = ByChannel("homing.rest", settings.homing().rest(), ports).second;
  for (int i = 0; i < ports.input_count(); ++i)
    Tighten(input_limits[i], true, *model.mutable_inputs(i));
  for (int i = 0; i < ports.output_count(); ++i)
    Tighten(output_limits[i], false, *model.mutable_outputs(i));
  ports = PortsOf(model);
  for (const v1::Channel& input : model.inputs()) {
    const Channel& range = ports.inputs[safe_inputs.size()];
    if (range.Clamp(input.safe()) != input.safe()) {
      Refuse(IndexedKey("model.inputs", safe_inputs.size()) + ".safe",
             "is {:g}, outside the range of {}", input.safe(), input.name());
    }
    safe_inputs.push_back(input.safe());
  }

  if (ports.sample_time_s < 1e-4 || ports.sample_time_s > 1) {
    Refuse("model.sample_time", "is {:g} s; a rig ticks every 0.0001 to 1 s", ports.sample_time_s);
  }
  if (safety().hold_commands() >= safety().trip_commands()) {
    Refuse("safety.hold_commands", "is {}; it must be below trip_commands, {}",
           safety().hold_commands(), safety().trip_commands());
  }
  for (const Field* field : FieldsOf(settings)) {
    const auto* type = field->message_type();
    if (type == nullptr || !std::string(type->name()).ends_with("Card") ||
        CountOf(settings, field) == 0)
      continue;
    if (!card.empty())
      Refuse(NameOf(field), "a rig has one card; remove [{}] or [{}]", card, NameOf(field));
    card = NameOf(field);
  }
  if (settings.clock().card() && !settings.has_quanser())
    Refuse("clock.card", "needs a Quanser card");
  if (settings.has_quanser() && settings.quanser().watchdog() < 2 * ports.sample_time_s) {
    Refuse("quanser.watchdog", "is {:g} s; it must be at least two ticks, {:g} s",
           settings.quanser().watchdog(), 2 * ports.sample_time_s);
  }
  if (settings.has_comedi() && !safety().no_watchdog()) {
    Refuse("safety.no_watchdog",
           "Comedi has no watchdog, so the output stays driven if the server is killed or frozen; "
           "set this to true to accept that");
  }
  if (!simulated()) CheckWiring(*this);
}

int64_t RigConfig::Ticks(double seconds) const {
  return std::max<int64_t>(FirstTickFrom(seconds, ports.sample_time_s), 1);
}

}  // namespace rigloop
