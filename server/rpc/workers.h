#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "core/process.h"

namespace rigloop {

/// A pool with a thread for each job that is under way, so that no job waits for a longer one.
class Workers {
 public:
  void Post(std::function<void()> job) {
    const std::scoped_lock lock(mutex_);
    if (threads_.size() <= busy_)
      threads_.emplace_back([this] {
        UseOrdinaryPriority();
        context_.run();
      });
    ++busy_;
    boost::asio::post(context_, [this, job = std::move(job)] {
      job();
      const std::scoped_lock done(mutex_);
      --busy_;
    });
  }

 private:
  boost::asio::io_context context_;
  std::mutex mutex_;
  size_t busy_ = 0;
  std::vector<std::jthread> threads_;
  // Last, so that the threads run out of work before they are joined.
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> open_{
      context_.get_executor()};
};

}  // namespace rigloop
