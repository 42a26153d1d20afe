#pragma once

#include <functional>
#include <vector>

#include "lab/tuning/problem.h"
#include "runtime/flat/lane_machine.h"

namespace rigloop {

/// The graph of one tick of a loop, with a record of where each of its inputs comes from.
struct LoopGraph {
  /// The banks of the programs that are made from it.
  enum Bank { kState, kWeights, kScenario, kSchedule, kNoise, kSeeds };
  /// The kernels that they call.
  enum KernelIndex { kActor, kPlant };

  /// At tick k, the state `tap` is what the state `source` was at tick k + 1 - ticks.
  struct Delay {
    int source, tap, ticks;
  };

  /// Adds a state that starts at `first`. It stays as it is unless SetNext says otherwise.
  Symbol Carry(Symbol first) {
    initial.push_back(first);
    state.push_back(graph.Input({kState, static_cast<int>(state.size())}));
    next.push_back(state.back());
    return state.back();
  }
  int IndexOf(Symbol carried) const { return graph.place(graph.node(carried.node())).index; }
  void SetNext(Symbol carried, Symbol value) { next[IndexOf(carried)] = value; }

  /// `value` as it was `ticks` ago, or `before` if the episode is younger than that.
  Symbol Delayed(Symbol value, Symbol before, int ticks) {
    if (ticks == 0) return value;
    const Symbol source = Carry(before);
    const Symbol tap = Carry(before);
    SetNext(source, value);
    SetNext(tap, 0);
    delays.push_back({IndexOf(source), IndexOf(tap), ticks});
    return tap;
  }

  /// A number that each lane's scenario gives.
  Symbol Drawn(std::function<double(const Scenario&)> value) {
    drawn.push_back(std::move(value));
    return graph.Input({kScenario, static_cast<int>(drawn.size()) - 1});
  }
  /// `count` of them, from a function of a scenario and an index.
  template <typename Entry>
  Symbols Drawn(Eigen::Index count, const Entry& entry) {
    Symbols all;
    for (int i = 0; i < count; ++i) {
      all.push_back(Drawn([entry, i](const Scenario& scenario) { return entry(scenario, i); }));
    }
    return all;
  }

  /// A number that depends on the tick alone.
  Symbol Scheduled(std::function<double(int)> value) {
    scheduled.push_back(std::move(value));
    return graph.Input({kSchedule, static_cast<int>(scheduled.size()) - 1});
  }

  /// Standard noise, fresh for each lane and tick.
  Symbol Normal() { return graph.Input({kNoise, noises++}); }

  /// Overwrites `lanes` with the bank kScenario, for a scenario in each lane.
  void FillDrawn(std::span<const Scenario* const> scenarios, std::vector<Lanes>& lanes) const {
    lanes.resize(drawn.size());
    for (size_t i = 0; i < drawn.size(); ++i) {
      for (int lane = 0; lane < kLanes; ++lane) lanes[i][lane] = drawn[i](*scenarios[lane]);
    }
  }

  Graph graph;
  Symbols initial, state, next;
  std::vector<Delay> delays;
  std::vector<std::function<double(const Scenario&)>> drawn;
  std::vector<std::function<double(int)>> scheduled;
  int noises = 0;
};

}  // namespace rigloop
