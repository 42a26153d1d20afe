#include "lab/tuning/tuned_controller.h"

#include "compile/values.h"

namespace rigloop {
namespace {

v1::Parameter& ParameterNamed(v1::Controller& controller, const std::string& name) {
  return *std::ranges::find(*controller.mutable_parameters(), name, &v1::Parameter::name);
}

}  // namespace

TunedController::TunedController(v1::Controller controller, Tunables tunables)
    : controller_(std::move(controller)), tunables_(std::move(tunables)), names_(tunables_.gains) {
  names_.insert(names_.end(), tunables_.positive.begin(), tunables_.positive.end());
  const Matrix M = tunables_.filter ? FromProto(controller_.estimator().m()) : Matrix();
  start_.resize(std::ssize(names_) + M.size());
  for (int i = 0; i < std::ssize(names_); ++i)
    start_[i] = ParameterNamed(controller_, names_[i]).value();
  start_.tail(M.size()) = M.reshaped();
}

Vector TunedController::ValuesAt(const Vector& weights) const {
  const Eigen::Index gains = std::ssize(tunables_.gains);
  Vector values = start_.array() * weights.array().exp();
  values.head(gains) = start_.head(gains) + weights.head(gains);
  return values;
}

Vector TunedController::ByWeights(const Vector& by_values, const Vector& weights) const {
  Vector slopes = ValuesAt(weights);
  slopes.head(std::ssize(tunables_.gains)).setOnes();
  return by_values.cwiseProduct(slopes);
}

v1::Controller TunedController::At(const Vector& weights) const {
  const Vector values = ValuesAt(weights);
  v1::Controller tuned = controller_;
  for (int i = 0; i < std::ssize(names_); ++i)
    ParameterNamed(tuned, names_[i]).set_value(values[i]);
  if (tunables_.filter) {
    const Vector entries = values.tail(values.size() - std::ssize(names_));
    *tuned.mutable_estimator()->mutable_m() =
        ToProto(entries.reshaped(tuned.estimator().m().rows_size(), Eigen::AutoSize));
  }
  return tuned;
}

}  // namespace rigloop
