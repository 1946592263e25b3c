// Threads that live as long as a run, so that thread-local state in f survives between rounds.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace mobius::detail {

class Workers {
 public:
  /// The calling thread is one of the `count`.
  explicit Workers(std::size_t count) : count_(count) {}
  Workers(const Workers&) = delete;
  Workers(Workers&&) = delete;
  Workers& operator=(const Workers&) = delete;
  Workers& operator=(Workers&&) = delete;

  ~Workers() {
    {
      const std::scoped_lock lock(mutex_);
      closing_ = true;
    }
    wake_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  /// Runs task(0), task(1), ... task(tasks - 1), started in that order. The calling thread calls
  /// proceed() after each of its own, and after the last of all. After a false or an exception no
  /// further task starts, those under way finish, and the first exception is rethrown.
  template <class Task, class Proceed>
  void run(std::size_t tasks, Task task, Proceed proceed) {
    if (count_ == 1 || tasks == 1) {
      for (std::size_t i = 0; i < tasks; ++i) {
        task(i);
        if (!proceed()) break;
      }
    } else {
      run_shared(tasks, std::ref(task), std::ref(proceed));
    }
  }

 private:
  void run_shared(std::size_t tasks, std::function<void(std::size_t)> task,
                  const std::function<bool()>& proceed) {
    std::unique_lock lock(mutex_);
    while (threads_.size() + 1 < count_) {
      threads_.emplace_back([this, seen = job_] { serve(seen); });
    }
    task_ = std::move(task);
    tasks_ = tasks;
    next_ = 0;
    busy_ = threads_.size();
    ++job_;
    lock.unlock();
    wake_.notify_all();
    drain(proceed);
    lock.lock();
    idle_.wait(lock, [this] { return busy_ == 0; });
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    lock.unlock();
    proceed();  // on a busy machine, the other threads may have taken every task
  }

  void serve(std::uint64_t seen) {
    std::unique_lock lock(mutex_);
    while (true) {
      wake_.wait(lock, [&] { return closing_ || job_ != seen; });
      if (closing_) return;
      seen = job_;
      lock.unlock();
      drain(nullptr);
      lock.lock();
      if (--busy_ == 0) idle_.notify_one();
    }
  }

  void drain(const std::function<bool()>& proceed) {
    try {
      for (std::size_t i = next_++; i < tasks_; i = next_++) {
        task_(i);
        if (proceed && !proceed()) next_ = tasks_;
      }
    } catch (...) {
      next_ = tasks_;
      const std::scoped_lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
  }

  std::size_t count_;
  std::vector<std::thread> threads_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::condition_variable idle_;
  std::function<void(std::size_t)> task_;
  std::size_t tasks_ = 0;
  std::atomic<std::size_t> next_ = 0;
  std::size_t busy_ = 0;
  std::uint64_t job_ = 0;
  bool closing_ = false;
  std::exception_ptr failure_;
};

}  // namespace mobius::detail
