#include "control/short_delays.h"

#include <algorithm>

namespace rigloop {
namespace {

/// Adds a state that nothing drives yet, and returns its index.
int AddState(StateSpace& model) {
  const int n = model.states();
  model.A.conservativeResizeLike(Matrix::Zero(n + 1, n + 1));
  model.B.conservativeResizeLike(Matrix::Zero(n + 1, model.B.cols()));
  model.C.conservativeResizeLike(Matrix::Zero(model.C.rows(), n + 1));
  return n;
}

/// Adds states that delay the state `source` by `ticks`. Returns the row that reads the result.
Eigen::RowVectorXd AddDelay(StateSpace& model, int source, int ticks, int sections) {
  const int count = std::min(ticks, sections);
  const int first = model.states();
  for (int i = 0; i < count; ++i) AddState(model);
  Eigen::RowVectorXd signal = Eigen::RowVectorXd::Unit(model.states(), source);
  for (int state = first; state < first + count; ++state) {
    // Each section is (1 - a z)/(z - a), which is 1/z when it stands for one tick.
    const double a = static_cast<double>(ticks - count) / (ticks + count);
    model.A.row(state) = (1 - a) * signal;
    model.A(state, state) += a;
    signal *= -a;
    signal[state] += 1 + a;
  }
  return signal;
}

/// The state that is `state` a tick later, if that is all that either of them does, or else -1.
int FollowerOf(const StateSpace& model, int state) {
  Eigen::Index next = 0;
  if (model.A.col(state).maxCoeff(&next) != 1 || next == state) return -1;
  const auto links =
      (model.A.col(state).array() != 0).count() + (model.A.row(next).array() != 0).count();
  const bool alone = links == 2 && model.C.col(state).isZero(0) && model.B.row(next).isZero(0);
  return alone ? static_cast<int>(next) : -1;
}

/// Replaces each long chain of states that only pass a value on, and marks those that it drops.
void ShortenChains(StateSpace& model, int sections, std::vector<bool>& dropped) {
  std::vector<int> followers(dropped.size());
  for (int i = 0; i < std::ssize(followers); ++i) followers[i] = FollowerOf(model, i);
  for (int first = 0; first < std::ssize(followers); ++first) {
    if (std::ranges::contains(followers, first)) continue;
    std::vector<int> chain;
    for (int state = followers[first]; state >= 0; state = followers[state]) chain.push_back(state);
    if (std::ssize(chain) <= sections) continue;
    const auto delayed = AddDelay(model, first, static_cast<int>(chain.size()), sections);
    model.A += Vector(model.A.col(chain.back())) * delayed;
    model.C += Vector(model.C.col(chain.back())) * delayed;
    for (const int state : chain) dropped[state] = true;
  }
}

}  // namespace

DelayedModel WithShortDelays(const StateSpace& sampled, const std::vector<int>& input_delays,
                             const std::vector<int>& output_delays, int sections) {
  StateSpace model = sampled;
  std::vector<bool> dropped(sampled.states());
  ShortenChains(model, sections, dropped);
  for (int i = 0; i < model.B.cols(); ++i) {
    if (!model.D.col(i).isZero(0)) {
      const int held = AddState(model);
      model.B(held, i) = 1;
      model.C.col(held) = model.D.col(i);
    }
    if (input_delays[i] == 0) continue;
    const int entry = AddState(model);
    const auto delayed = AddDelay(model, entry, input_delays[i] - 1, sections);
    model.A += model.B.col(i) * delayed;
    model.B.col(i) = Vector::Unit(model.states(), entry);
  }
  model.D.setZero();
  for (int i = 0; i < model.C.rows(); ++i) {
    if (output_delays[i] == 0) continue;
    const int entry = AddState(model);
    model.A.row(entry) = model.C.row(i);
    const auto delayed = AddDelay(model, entry, output_delays[i] - 1, sections);
    model.C.row(i) = delayed;
  }
  std::vector<int> kept, all;
  for (int i = 0; i < model.states(); ++i) {
    if (i < sampled.states() && !dropped[i]) kept.push_back(i);
    if (i >= sampled.states() || !dropped[i]) all.push_back(i);
  }
  const auto every = Eigen::seqN(0, model.B.cols());
  return {{Domain::kDiscrete, model.A(all, all), model.B(all, every),
           model.C(Eigen::seqN(0, model.C.rows()), all), model.D},
          kept};
}

}  // namespace rigloop
