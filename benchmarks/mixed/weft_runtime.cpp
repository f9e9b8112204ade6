// Weft with default options, in each way of calling.
#include <exception>
#include <future>
#include <map>
#include <optional>

#include <boost/asio/bind_executor.hpp>

#include "mixed/asio_release.hpp"
#include "mixed/processes.hpp"
#include "tools/support/loading.hpp"
#include "tools/support/runner.hpp"
#include "weft/asio.hpp"
#include "weft/executor.hpp"
#include "weft/runtime.hpp"
#include "weft/serve.hpp"

namespace bench {
namespace {

using weft::Clock;
using weft::InferenceResult;
using weft::TimePoint;

void check(const Subject& subject, const InferenceResult& result, weft::Index request = 0) {
  tools::throw_if_failed(result.status);
  subject.check(result.outputs[0], request);
}

/// For an urgent request whose result has just reached its caller.
void record(TimePoint due, const InferenceResult& result, Samples& samples) {
  samples.latency.push_back(microseconds(Clock::now() - due));
  samples.first_tile.push_back(microseconds(result.started - due));
  check(Subject::urgent(), result);
}

class WeftRuntime final : public Runtime {
 public:
  explicit WeftRuntime(BurstClient& client) : client_(&client) {}

  /// Each measurement has a new executor, which has learnt nothing from the last.
  void prepare(const Load& load) override {
    executor_.emplace();
    if (load.heavy) open(Subject::of(load.heavy->model));
    if (!load.urgent) return;
    const Subject& urgent = Subject::urgent();
    open(urgent);
    check(urgent, weft::run(*executor_, models_.at(&urgent), {urgent.input()}));
    if (load.urgent == UrgentCall::burst) {
      server_.emplace(
          *executor_, client_->socket(),
          std::vector<weft::burst::NamedModel>{{BurstClient::model_name, models_.at(&urgent)}});
    }
  }

  void run_urgent(UrgentCall call, int periods, Samples& samples) override {
    const weft::Model& model = models_.at(&Subject::urgent());
    const std::array inputs{Subject::urgent().input()};
    const weft::RequestOptions options{.priority = weft::Priority::high};
    const auto from_this_thread = [&](auto run) {
      release_from_this_thread(periods, [&](TimePoint due) { record(due, run(), samples); });
    };
    switch (call) {
      case UrgentCall::timed: return release_by_workers(model, periods, samples);
      case UrgentCall::run:
        return from_this_thread([&] { return weft::run(*executor_, model, inputs, options); });
      case UrgentCall::wait:
        return from_this_thread(
            [&] { return weft::submit(*executor_, model, inputs, options).wait(); });
      case UrgentCall::stream: {
        weft::Stream stream(*executor_, model, {.priority = options.priority});
        return from_this_thread([&] { return stream.run(inputs); });
      }
      case UrgentCall::asio:
        return release_by_asio_timer(periods, [&](auto& context, TimePoint due, const auto& next) {
          const auto handler = [&samples, &next, due](const InferenceResult& result) {
            record(due, result, samples);
            next();
          };
          weft::async_run(*executor_, model, inputs, options,
                          boost::asio::bind_executor(context, handler));
        });
      case UrgentCall::burst: return client_->run(periods, samples);
    }
  }

  void run_heavy(const Heavy& heavy, HeavyLog& log) override {
    const Subject& subject = Subject::of(heavy.model);
    const weft::Model& model = models_.at(&subject);
    const weft::RequestOptions options{.priority = heavy.priority};
    const auto submit = [&](weft::InferenceCallback callback) {
      return weft::submit(*executor_, model, {subject.input(log.runs())}, options,
                          std::move(callback));
    };
    InferenceResult last;
    if (heavy.call == HeavyCall::callback) {
      // The worker that sets the promise shares it, since this thread may return at once.
      const auto ended = std::make_shared<std::promise<InferenceResult>>();
      const std::function<void()> submit_next = [&] {
        submit([&, ended](const InferenceResult& result) {
          if (result.ok() && log.note_run()) return submit_next();
          ended->set_value(result);
        });
      };
      submit_next();
      last = ended->get_future().get();
    } else {
      do {
        last = {};  // so that the next request can have its memory
        last = heavy.call == HeavyCall::wait
                   ? submit({}).wait()
                   : weft::run(*executor_, model, {subject.input(log.runs())}, options);
      } while (last.ok() && log.note_run());
    }
    // Comparing every output would take time from the heavy model.
    check(subject, last, log.runs() - 1);
  }

  void load_and_drop(const Subject& subject, const std::atomic<bool>& stop) override {
    while (!stop) tools::load_model(subject.file());
  }

  void finish() override {
    server_.reset();
    executor_.reset();
  }

 private:
  void open(const Subject& subject) {
    if (!models_.contains(&subject)) models_.emplace(&subject, tools::load_model(subject.file()));
  }

  void release_by_workers(const weft::Model& model, int periods, Samples& samples) {
    std::exception_ptr failure;
    const auto note = [&](const InferenceResult& result) {
      try {
        record(result.due, result, samples);
        // A release that was skipped has waited for this run too.
        for (weft::Index i = 0; i < result.skipped; ++i) {
          samples.latency.push_back(samples.latency.back() + microseconds(period));
        }
      } catch (const std::exception&) {
        failure = std::current_exception();
      }
    };
    const weft::RequestOptions options{.priority = weft::Priority::high,
                                       .release = Clock::now() + period,
                                       .period = period,
                                       .runs = periods};
    weft::submit(*executor_, model, {Subject::urgent().input()}, options, note).wait();
    if (failure) std::rethrow_exception(failure);
  }

  BurstClient* client_;
  std::map<const Subject*, weft::Model> models_;
  std::optional<weft::Executor<>> executor_;
  std::optional<weft::burst::Server> server_;
};

}  // namespace

std::unique_ptr<Runtime> make_weft(BurstClient& client) {
  return std::make_unique<WeftRuntime>(client);
}

}  // namespace bench
