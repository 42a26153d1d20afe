#include "lab/identification/logs/read_record.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <ranges>
#include <set>

#include "core/error.h"
#include "core/quantity.h"
#include "lab/identification/logs/log_files.h"
#include "lab/identification/logs/resampler.h"
#include "lab/logs/units.h"
#include "runtime/frame.h"

namespace rigloop {
namespace {

constexpr size_t kMostIdentifiedChannels = 16;

/// A heading as a name that expressions can use, or else `fallback`.
std::string ChannelName(const ChosenColumn& chosen, const std::string& fallback,
                        SignalTable& names) {
  std::string name = chosen.name;
  if (name.empty()) {
    name = chosen.column().name;
    std::ranges::replace_if(name, !boost::is_alnum(std::locale::classic()), '_');
    boost::trim_if(name, boost::is_any_of("_"));
    // x1, x2 and so on are an estimator's states.
    if (name.starts_with('x') && ParseNumber(name.substr(1))) name.insert(1, "_");
  }
  try {
    RequireFreeName(name);
    names.Add(name);
    return name;
  } catch (const InputError&) {
    if (!chosen.name.empty()) throw;
    names.Add(fallback);
    return fallback;
  }
}

Ports PortsOfSignals(const std::vector<LoggedSignal>& signals) {
  SignalTable names;
  [[maybe_unused]] const FrameLayout reserved(Ports{}, names);
  Ports ports;
  for (const LoggedSignal& signal : signals) {
    std::vector<Channel>& channels = signal.held ? ports.inputs : ports.outputs;
    std::string fallback = signal.held ? "u" : "y";
    if (std::ranges::count(signals, signal.held, &LoggedSignal::held) > 1) {
      fallback += std::to_string(channels.size() + 1);
    }
    Within(signal.held ? "--input" : "--output", [&] {
      channels.push_back(
          {ChannelName(signal.source, fallback, names), UnitAsRead(signal.source.unit)});
    });
  }
  return ports;
}

/// A run with no unit is taken to be in that of the first run, before that was converted.
void ConvertUnits(const Resampler& run, const Resampler& first, Record& record) {
  const int inputs = record.ports.input_count();
  for (int i = 0; i < std::ssize(run.signals()); ++i) {
    const ChosenColumn& source = run.signals()[i].source;
    const ChosenColumn& model = first.signals()[i].source;
    const std::string& unit = source.unit.empty() ? model.unit : source.unit;
    const auto convert = ConversionBetween(unit, UnitAsRead(model.unit));
    if (!convert || unit.empty() != model.unit.empty()) {
      Refuse("", "{} is in '{}' in {}, but in {} in {}", source.Label(), unit, source.table->source,
             model.unit.empty() ? "no unit" : "'" + model.unit + "'", model.table->source);
    }
    Matrix::RowXpr values = i < inputs ? record.u.row(i) : record.y.row(i - inputs);
    values = values.unaryExpr(*convert);
  }
}

/// A copy of a run would be held out to validate the fit to itself.
void RequireNew(const std::vector<Record>& records, const std::vector<RunLog>& logs) {
  const Record& last = records.back();
  for (size_t i = 0; i + 1 < records.size(); ++i) {
    if (records[i].samples() != last.samples() || records[i].y != last.y ||
        records[i].u != last.u) {
      continue;
    }
    Refuse("", "{} holds the same samples as {}; give each run once",
           logs[records.size() - 1].Sources(), logs[i].Sources());
  }
}

}  // namespace

std::vector<Record> ReadRuns(const RecordRequest& request, std::vector<std::string>& notes) {
  if (request.inputs.size() + request.outputs.size() > kMostIdentifiedChannels) {
    Refuse("", "the limit is {} inputs and outputs together", kMostIdentifiedChannels);
  }
  if (request.sample_time_s.value_or(1) < 1e-6) Refuse("--sample-time", "must be at least 1us");
  std::vector<std::string> said;
  const std::vector<DataTable> tables = ReadLogFiles(request, said);
  const std::vector<RunLog> logs = SplitIntoRuns(tables, request, said);
  std::vector<Resampler> runs;
  runs.reserve(logs.size());
  for (const RunLog& log : logs)
    runs.emplace_back(SignalsOf(log, request, said), log.Sources(), request);

  Ports ports = PortsOfSignals(runs[0].signals());
  ports.sample_time_s = std::ranges::max(runs | std::views::transform(&Resampler::step_s));
  std::vector<Record> records;
  for (const Resampler& run : runs) {
    Record& record = records.emplace_back(Record{.ports = ports});
    run.Fill(record, said);
    ConvertUnits(run, runs[0], record);
    RequireNew(records, logs);
  }
  if (logs.size() > 1) {
    std::vector sources(std::from_range, logs | std::views::transform(&RunLog::Sources));
    sources.erase(std::ranges::unique(sources).begin(), sources.end());
    said.push_back(
        fmt::format("There are {} separate runs, in {}.", logs.size(), fmt::join(sources, ", ")));
  }
  // Each signal of a table says the same of its time column.
  std::set<std::string> seen;
  for (const std::string& note : said) {
    if (seen.insert(note).second) notes.push_back(note);
  }
  return records;
}

}  // namespace rigloop
