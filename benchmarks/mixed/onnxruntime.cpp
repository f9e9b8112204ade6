// ONNX Runtime, with a session for each model. It has no queue of its own that leaves a session
// all its threads, so a request is submitted by posting it to a worker thread that calls `Run`.
#include <onnxruntime_cxx_api.h>

#include <future>
#include <map>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include "mixed/asio_release.hpp"
#include "weft/platform/thread.hpp"

namespace bench {
namespace {

namespace asio = boost::asio;
using weft::TimePoint;

/// A model with one input and one output of floats. Its threads inherit the scheduling class of
/// the thread that makes it.
class Session {
 public:
  Session(const Subject& subject, unsigned threads)
      : subject_(&subject), session_(open(subject, threads)) {}

  void run(weft::Index request = 0) {
    const weft::TensorView view = subject_->input(request);
    const Ort::Value input = Ort::Value::CreateTensor(
        memory_, const_cast<void*>(view.data()), view.bytes().size(), view.shape().begin(),
        static_cast<std::size_t>(view.shape().rank()), ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);
    const char* const input_name = input_name_.c_str();
    const char* const output_name = output_name_.c_str();
    output_ = Ort::Value(nullptr);
    session_.Run(options_, &input_name, &input, 1, &output_name, &output_, 1);
  }

  /// Checks the output of the last run.
  void check(weft::Index request = 0) const {
    const weft::Shape shape(output_.GetTensorTypeAndShapeInfo().GetShape());
    subject_->check({weft::DataType::f32, shape, output_.GetTensorRawData()}, request);
  }

 private:
  static Ort::Session open(const Subject& subject, unsigned threads) {
    static const Ort::Env environment(ORT_LOGGING_LEVEL_ERROR);
    Ort::SessionOptions options;
    // Its default counts the machine's cores, and not those that this process may use.
    options.SetIntraOpNumThreads(static_cast<int>(threads));
    return {environment, subject.file().c_str(), options};
  }

  const Subject* subject_;
  Ort::Session session_;
  Ort::RunOptions options_;
  Ort::MemoryInfo memory_ = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  std::string input_name_ = session_.GetInputNames().at(0);
  std::string output_name_ = session_.GetOutputNames().at(0);
  Ort::Value output_{nullptr};
};

void submit_and_wait(asio::thread_pool& worker, std::function<void()> work) {
  std::packaged_task<void()> task(std::move(work));
  std::future<void> done = task.get_future();
  worker.executor().execute(std::move(task));
  done.get();
}

class OnnxRuntime final : public Runtime {
 public:
  explicit OnnxRuntime(PeerSetup setup) : setup_(setup) {
    submit_and_wait(heavy_worker_, [this] { become_background(); });
  }

  void prepare(const Load& load) override {
    if (load.heavy) {
      const Subject& subject = Subject::of(load.heavy->model);
      submit_and_wait(heavy_worker_, [&] { heavies_.try_emplace(&subject, subject, cores); });
    }
    if (!load.urgent) return;
    if (!urgent_) urgent_.emplace(Subject::urgent(), setup_ == PeerSetup::defaults ? cores : 1);
    urgent_->run();
  }

  void run_urgent(UrgentCall call, int periods, Samples& samples) override {
    const auto run = [this] { urgent_->run(); };
    const auto record = [&](TimePoint due) {
      samples.latency.push_back(microseconds(weft::Clock::now() - due));
      urgent_->check();
    };
    if (call == UrgentCall::asio) {
      release_by_asio_timer(periods, [&](auto& context, TimePoint due, const auto& next) {
        asio::post(urgent_worker_, [&, due, work = asio::make_work_guard(context)] {
          run();
          asio::post(work.get_executor(), [&record, &next, due] {
            record(due);
            next();
          });
        });
      });
      // The worker lets go of the context only when its function is destroyed.
      submit_and_wait(urgent_worker_, [] {});
      return;
    }
    release_from_this_thread(periods, [&](TimePoint due) {
      call == UrgentCall::wait ? submit_and_wait(urgent_worker_, run) : run();
      record(due);
    });
  }

  void run_heavy(const Heavy& heavy, HeavyLog& log) override {
    become_background();
    Session& session = heavies_.at(&Subject::of(heavy.model));
    const auto run = [&] { session.run(log.runs()); };
    do {
      heavy.call == HeavyCall::wait ? submit_and_wait(heavy_worker_, run) : run();
    } while (log.note_run());
    session.check(log.runs() - 1);
  }

  void load_and_drop(const Subject& subject, const std::atomic<bool>& stop) override {
    become_background();
    while (!stop) const Session session(subject, cores);
  }

 private:
  void become_background() const {
    if (setup_ == PeerSetup::defaults) return;
    weft::detail::configure_thread(
        {.name = "background", .scheduling_class = weft::SchedulingClass::idle}, {}, 0);
  }

  PeerSetup setup_;
  std::optional<Session> urgent_;
  std::map<const Subject*, Session> heavies_;
  asio::thread_pool urgent_worker_{1};
  asio::thread_pool heavy_worker_{1};
};

}  // namespace

std::unique_ptr<Runtime> make_onnxruntime(PeerSetup setup) {
  return std::make_unique<OnnxRuntime>(setup);
}

Load onnxruntime_form(Load cell) {
  if (cell.urgent == UrgentCall::timed || cell.urgent == UrgentCall::stream) {
    cell.urgent = UrgentCall::run;
  }
  if (cell.urgent == UrgentCall::burst) cell.urgent = UrgentCall::wait;
  if (cell.heavy) {
    cell.heavy->priority = weft::Priority::low;  // It has no priorities.
    // A worker whose callback submits the next request is a thread that calls `Run` in a loop.
    if (cell.heavy->call == HeavyCall::callback) cell.heavy->call = HeavyCall::blocking;
  }
  return cell;
}

}  // namespace bench
