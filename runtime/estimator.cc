#include "runtime/estimator.h"

namespace rigloop {

Vector OffsetsOf(const std::vector<Channel>& channels) {
  Vector offsets(channels.size());
  std::ranges::transform(channels, offsets.begin(), &Channel::offset);
  return offsets;
}

Estimator::Estimator(EstimatorConfig config, const Ports& ports, const FrameLayout& frame,
                     SignalTable& table)
    : config_(std::move(config)),
      input_offsets_(OffsetsOf(ports.inputs)),
      output_offsets_(OffsetsOf(ports.outputs)),
      inputs_(frame.applied),
      outputs_(frame.outputs) {
  RequireShapes(config_.model, ports.input_count(), ports.output_count());
  const int n = config_.model.states();
  RequireShape("M", config_.M, n, ports.output_count(), "states by outputs");
  RequireShape("start", config_.start, n, ports.output_count(), "states by outputs");
  state_ = table.AddGroup(NumberedNames("x", n));
}

void Estimator::Start(Signals signals) const {
  const StackVector y = outputs_.In(signals) - output_offsets_;
  state_.In(signals).noalias() = config_.start.lazyProduct(y);
}

void Estimator::Correct(Signals signals) const {
  const StackVector u = inputs_.In(signals) - input_offsets_;
  const StackVector innovation = outputs_.In(signals) - output_offsets_ -
                                 config_.model.C.lazyProduct(state_.In(signals)) -
                                 config_.model.D.lazyProduct(u);
  state_.In(signals).noalias() += config_.M.lazyProduct(innovation);
}

void Estimator::Predict(Signals signals) const {
  const StackVector u = inputs_.In(signals) - input_offsets_;
  const StackVector x = state_.In(signals);
  state_.In(signals).noalias() = config_.model.A.lazyProduct(x) + config_.model.B.lazyProduct(u);
}

}  // namespace rigloop
