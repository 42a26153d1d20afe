#include "runtime/reference.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace rigloop {

Reference::Reference(std::vector<ReferenceConfig> shapes, const Ports& ports,
                     const FrameLayout& frame, SignalTable& table)
    : tolerance_s_(1e-6 * ports.sample_time_s), frame_(frame) {
  for (int index = 0; index < ports.reference_count(); ++index) {
    const auto add = [&](const char* stem) {
      return table.Add(ReferenceNames(ports, stem)[index]);
    };
    tracks_.push_back({.offset = ports.outputs[ports.tracked[index]].offset,
                       .shape = add("reference_choice"),
                       .from = add("reference_from"),
                       .size = add("reference_size"),
                       .at = add("reference_at"),
                       .span = add("reference_span"),
                       .seed = add("reference_seed")});
  }
  SetShapes(std::move(shapes));
}

void Reference::SetShapes(std::vector<ReferenceConfig> shapes) {
  for (Track& track : tracks_) {
    track.shapes.clear();
    track.total_weight = 0;
  }
  for (ReferenceConfig& shape : shapes) {
    Track& track = tracks_[shape.index];
    track.total_weight += shape.weight;
    track.shapes.push_back(std::move(shape));
  }
  for (Track& track : tracks_) track.shapes.emplace_back();
}

std::vector<double> Reference::Draw(Signals signals, Random& random) const {
  bool rests = false;
  for (const Track& track : tracks_) {
    size_t choice = 0;
    double mark = random.Uniform(0, track.total_weight);
    while (choice + 2 < track.shapes.size() && mark >= track.shapes[choice].weight) {
      mark -= track.shapes[choice++].weight;
    }
    const ReferenceConfig& config = track.shapes[choice];
    signals[track.shape] = static_cast<double>(choice);
    signals[track.from] = config.from ? config.from->Draw(random) : track.offset;
    signals[track.size] = config.size.Draw(random);
    if (config.either_sign && random.Uniform() < 0.5) signals[track.size] *= -1;
    signals[track.at] = config.at_s.Draw(random);
    signals[track.span] = config.span_s.Draw(random);
    signals[track.seed] = static_cast<double>(random() >> 11);
    rests = rests || config.from.has_value();
  }
  std::vector<double> rest(rests ? tracks_.size() : 0);
  for (size_t i = 0; i < rest.size(); ++i) rest[i] = signals[tracks_[i].from];
  return rest;
}

void Reference::Hold(Signals signals, int index, double value) const {
  const Track& track = tracks_[index];
  signals[track.shape] = static_cast<double>(track.shapes.size() - 1);
  signals[track.from] = value;
  signals[track.size] = 0;
}

Range Reference::Extent(int index) const {
  using enum ReferenceConfig::Shape;
  const Track& track = tracks_[index];
  if (track.shapes.size() == 1) return {track.offset, track.offset};
  Range extent{INFINITY, -INFINITY};
  const auto include = [&](double low, double high) {
    extent = {std::min(extent.low, low), std::max(extent.high, high)};
  };
  for (const ReferenceConfig& config : std::span(track.shapes).first(track.shapes.size() - 1)) {
    const Range from = config.from.value_or(Range{track.offset, track.offset});
    if (config.shape != kTable || config.from || config.at_s.high > 0) include(from.low, from.high);
    for (const double value : config.values) include(value, value);
    if (config.shape == kTable) continue;
    include(from.low + config.size.low, from.high + config.size.high);
    if (config.either_sign || config.shape == kSquare || config.shape == kSine) {
      include(from.low - config.size.high, from.high - config.size.low);
    }
  }
  return extent;
}

void Reference::Update(Signals signals) const {
  for (int index = 0; index < frame_.reference.size; ++index) {
    const Track& track = tracks_[index];
    const ReferenceConfig& config = track.shapes[static_cast<size_t>(signals[track.shape])];
    const double elapsed_s = signals[frame_.time] - signals[track.at];
    Point point{signals[track.from]};
    if (elapsed_s >= -tolerance_s_) {
      if (config.shape == ReferenceConfig::Shape::kTable) {
        point = FromTable(config, elapsed_s);
      } else {
        point = Departure(track, signals, elapsed_s);
        point.value += signals[track.from];
      }
    }
    signals[frame_.reference.first + index] = point.value;
    signals[frame_.reference_rate.first + index] = point.rate;
  }
}

Reference::Point Reference::Departure(const Track& track, Signals signals, double elapsed_s) const {
  using enum ReferenceConfig::Shape;
  const ReferenceConfig& config = track.shapes[static_cast<size_t>(signals[track.shape])];
  const double size = signals[track.size];
  const double span_s = signals[track.span];
  switch (config.shape) {
    case kSquare: {
      const auto half =
          static_cast<uint64_t>(std::min(2 * (elapsed_s + tolerance_s_) / span_s, 1e18));
      Random random(static_cast<uint64_t>(signals[track.seed]), half);
      const double height = half == 0 ? size : std::copysign(config.size.Draw(random), size);
      return {half % 2 == 0 ? height : -height};
    }
    case kSine: {
      const double omega = 2 * std::numbers::pi / span_s;
      return {size * std::sin(omega * elapsed_s), size * omega * std::cos(omega * elapsed_s)};
    }
    case kExponential: {
      const double remaining = size * std::exp(-elapsed_s / span_s);
      return {size - remaining, remaining / span_s};
    }
    case kMove: {
      const double s = std::min(elapsed_s / span_s, 1.0);
      return {size * s * s * s * (10 - 15 * s + 6 * s * s),
              size * 30 * s * s * (1 - s) * (1 - s) / span_s};
    }
    default:
      return {size};
  }
}

Reference::Point Reference::FromTable(const ReferenceConfig& config, double elapsed_s) const {
  const std::vector<double>& times = config.times_s;
  const size_t next = std::ranges::upper_bound(times, elapsed_s + tolerance_s_) - times.begin();
  if (next == 0) return {config.values.front()};
  if (next == times.size()) return {config.values.back()};
  const double rate =
      (config.values[next] - config.values[next - 1]) / (times[next] - times[next - 1]);
  return {config.values[next - 1] + rate * (elapsed_s - times[next - 1]), rate};
}

}  // namespace rigloop
