#include "runtime/reference.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace rigloop {

Reference::Reference(std::vector<ReferenceConfig> shapes, const Ports& ports,
                     const FrameLayout& frame, SignalTable& table)
    : shapes_(std::move(shapes)),
      offset_(ports.outputs[ports.tracked].offset),
      tolerance_s_(1e-6 * ports.sample_time_s),
      frame_(frame),
      shape_(table.Add("reference_choice")),
      from_(table.Add("reference_from")),
      size_(table.Add("reference_size")),
      at_(table.Add("reference_at")),
      span_(table.Add("reference_span")),
      seed_(table.Add("reference_seed")) {
  for (const ReferenceConfig& shape : shapes_) total_weight_ += shape.weight;
  shapes_.emplace_back();
}

std::optional<double> Reference::Draw(Signals signals, Random& random) const {
  size_t choice = 0;
  double mark = random.Uniform(0, total_weight_);
  while (choice + 2 < shapes_.size() && mark >= shapes_[choice].weight) {
    mark -= shapes_[choice++].weight;
  }
  const ReferenceConfig& config = shapes_[choice];
  signals[shape_] = static_cast<double>(choice);
  signals[from_] = config.from ? config.from->Draw(random) : offset_;
  signals[size_] = config.size.Draw(random);
  if (config.either_sign && random.Uniform() < 0.5) signals[size_] *= -1;
  signals[at_] = config.at_s.Draw(random);
  signals[span_] = config.span_s.Draw(random);
  signals[seed_] = static_cast<double>(random() >> 11);
  if (!config.from) return std::nullopt;
  return signals[from_];
}

void Reference::Hold(Signals signals, double value) const {
  signals[shape_] = static_cast<double>(shapes_.size() - 1);
  signals[from_] = value;
  signals[size_] = 0;
}

void Reference::Update(Signals signals) const {
  const ReferenceConfig& config = shapes_[static_cast<size_t>(signals[shape_])];
  const double elapsed_s = signals[frame_.time] - signals[at_];
  Point point{signals[from_]};
  if (elapsed_s >= -tolerance_s_) {
    if (config.shape == ReferenceConfig::Shape::kTable) {
      point = FromTable(config, elapsed_s);
    } else {
      point = Departure(config, signals, elapsed_s);
      point.value += signals[from_];
    }
  }
  signals[frame_.reference] = point.value;
  signals[frame_.reference_rate] = point.rate;
}

Reference::Point Reference::Departure(const ReferenceConfig& config, Signals signals,
                                      double elapsed_s) const {
  using enum ReferenceConfig::Shape;
  const double size = signals[size_];
  const double span_s = signals[span_];
  switch (config.shape) {
    case kSquare: {
      const auto half =
          static_cast<uint64_t>(std::min(2 * (elapsed_s + tolerance_s_) / span_s, 1e18));
      Random random(static_cast<uint64_t>(signals[seed_]), half);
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
