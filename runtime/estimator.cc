#include "runtime/estimator.h"

#include "core/small_product.h"

namespace rigloop {

Vector OffsetsOf(const std::vector<Channel>& channels) {
  Vector offsets(channels.size());
  std::ranges::transform(channels, offsets.begin(), &Channel::offset);
  return offsets;
}

Estimator::Estimator(EstimatorConfig config, const Ports& ports, const FrameLayout& frame,
                     SignalTable& table)
    : config_(std::move(config)), inputs_(frame.applied), outputs_(frame.outputs) {
  RequireShapes(config_.model, ports.input_count(), ports.output_count());
  const int n = config_.model.states();
  RequireShape("M", config_.M, n, ports.output_count(), "states by outputs");
  RequireShape("start", config_.start, n, ports.output_count(), "states by outputs");
  RequireShape("start_input", config_.start_input, n, ports.input_count(), "states by inputs");
  RequireShape("input_offset", config_.input_offsets, ports.input_count(), 1, "one for each input");
  RequireShape("output_offset", config_.output_offsets, ports.output_count(), 1,
               "one for each output");
  state_ = table.AddGroup(NumberedNames("x", n));
}

void Estimator::Start(Signals signals) const {
  const StackVector y = outputs_.In(signals) - config_.output_offsets;
  state_.In(signals).noalias() = config_.start.lazyProduct(y);
  const StackVector u = inputs_.In(signals) - config_.input_offsets;
  state_.In(signals).noalias() += config_.start_input.lazyProduct(u);
}

void Estimator::Correct(Signals signals) const {
  double* x = &signals[state_.first];
  const StackVector u = inputs_.In(signals) - config_.input_offsets;
  StackVector innovation(outputs_.size);
  AddProducts(config_.output_offsets.data(), config_.model.C, x, config_.model.D, u.data(),
              innovation.data());
  for (int i = 0; i < outputs_.size; ++i)
    innovation[i] = signals[outputs_.first + i] - innovation[i];
  AddProducts(x, config_.M, innovation.data(), {}, nullptr, x);
}

void Estimator::Predict(Signals signals) const {
  double* x = &signals[state_.first];
  const StackVector u = inputs_.In(signals) - config_.input_offsets;
  AddProducts(nullptr, config_.model.A, x, config_.model.B, u.data(), x);
}

}  // namespace rigloop
