// Weft's executor and its peers behind one interface: `post` a task, or `fork_join` a loop.
#pragma once

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>
#include <thread>

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include "weft/executor.hpp"

namespace bench {

inline constexpr unsigned workers = 2;

struct WeftPool {
  void post(auto task) { executor.submit(task); }
  void fork_join(weft::Index count, auto body) { weft::parallel_for(executor, count, body); }

  weft::Executor<> executor{{.workers = workers}};
};

struct AsioPool {
  void post(auto task) { boost::asio::post(pool, task); }

  /// Asio has no loop. Its best form is one share for the caller and the others posted.
  void fork_join(weft::Index count, auto body) {
    std::atomic<unsigned> left{workers};
    const auto share = [&](unsigned part) {
      for (weft::Index i = count * part / workers; i < count * (part + 1) / workers; ++i) body(i);
      --left;
    };
    for (unsigned part = 1; part < workers; ++part) post([&share, part] { share(part); });
    share(0);
    while (left != 0) std::this_thread::yield();
  }

  boost::asio::thread_pool pool{workers};
};

struct TbbPool {
  void post(auto task) { tasks.enqueue(task); }

  void fork_join(weft::Index count, auto body) {
    loops.execute([&] { tbb::parallel_for(weft::Index{0}, count, body); });
  }

  // By default oneTBB keeps one of its threads back for the caller.
  tbb::global_control limit{tbb::global_control::max_allowed_parallelism, workers + 1};
  tbb::task_arena tasks{workers, 0};
  tbb::task_arena loops{workers, 1};
};

}  // namespace bench
