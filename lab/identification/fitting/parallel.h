#pragma once

#include <atomic>
#include <future>
#include <optional>
#include <vector>

#include "core/denormals.h"

namespace rigloop {

/// The result of `task` for each item, in order, from two threads.
template <typename Item, typename Task>
auto MapInParallel(const std::vector<Item>& items, const Task& task) {
  using Result = std::invoke_result_t<Task, const Item&>;
  std::vector<std::optional<Result>> done(items.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    const FlushDenormals flush;
    for (size_t i = next++; i < items.size(); i = next++) done[i].emplace(task(items[i]));
  };
  std::future<void> helper =
      std::async(items.size() > 1 ? std::launch::async : std::launch::deferred, work);
  work();
  helper.get();
  std::vector<Result> results;
  results.reserve(done.size());
  for (std::optional<Result>& result : done) results.push_back(std::move(*result));
  return results;
}

}  // namespace rigloop
