// The extension module `weft._core`. It is private: python/weft/_core.pyi lists what it has, and
// the files beside that give it the interface that users see.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>

#include "generation.hpp"
#include "loading.hpp"
#include "reports.hpp"
#include "weft/version.hpp"

namespace binding {
namespace {

using Seconds = std::optional<double>;
using Seed = std::optional<std::uint64_t>;
using Path = std::filesystem::path;

weft::Priority priority_of(std::string_view name) {
  for (const weft::Priority level : weft::all_priorities) {
    if (to_string(level) == name) return level;
  }
  throw nb::value_error(R"(the priority must be "high", "medium" or "low")");
}

/// Reads a file's bytes or the file at a path, and calls `make(graph)`, without the interpreter's
/// lock.
auto load(nb::handle source, const std::string& signature, const Path& data_folder,
          const auto& make) {
  if (nb::isinstance<nb::bytes>(source)) {
    const auto bytes = nb::borrow<nb::bytes>(source);
    const std::span content(static_cast<const std::byte*>(bytes.data()), bytes.size());
    const Unlocked unlocked;
    return make(read_bytes(content, signature, data_folder));
  }
  const auto path = nb::cast<Path>(source);
  const Unlocked unlocked;
  weft::Graph graph = read_file(path, signature, data_folder);
  try {
    return make(std::move(graph));
  } catch (const weft::Error& error) {
    throw error.within(weft::printable(path.string()));
  }
}

void define_executor(nb::module_& module) {
  nb::class_<std::stop_source>(module, "Stop")
      .def(nb::init<>())
      .def("request", [](std::stop_source& stop) { stop.request_stop(); })
      .def("is_requested", [](const std::stop_source& stop) { return stop.stop_requested(); });

  nb::class_<weft::CompletionQueue>(module, "Completions")
      .def(nb::init<>())
      .def("next_tag", [](weft::CompletionQueue& queue) {
        const Unlocked unlocked;
        return queue.next().wait().tag;
      });

  nb::class_<Executor>(module, "Executor")
      .def(nb::init<unsigned, weft::Index>())
      .def("threads", [](Executor& self) { return self.get()->workers(); })
      .def("stats",
           [](Executor& self, std::string_view priority) {
             return describe(self.get()->stats()[priority_of(priority)]);
           })
      .def("reset_stats", [](Executor& self) { self.get()->reset_stats(); })
      .def("trace", [](Executor& self) { return text_of(self.get()->trace()); })
      .def("shut_down", [](Executor& self, bool cancels) {
        const auto executor = self.get();
        const Unlocked unlocked;
        executor->shutdown(cancels ? weft::Shutdown::cancel : weft::Shutdown::drain);
      });
}

void define_models(nb::module_& module) {
  const auto any = nb::arg().none();
  nb::enum_<weft::Arithmetic>(module, "Arithmetic")
      .value("f32", weft::Arithmetic::f32)
      .value("f16", weft::Arithmetic::f16)
      .value("bf16", weft::Arithmetic::bf16);

  nb::class_<Pending>(module, "Pending")
      .def("cancel", [](const Pending& self) { self.request.cancel(); })
      .def("outputs", &Pending::outputs, any);

  nb::class_<Model>(module, "Model")
      .def("__init__",
           [](Model* self, nb::handle source, const std::string& name, const std::string& signature,
              const Path& data_folder, const std::vector<std::string>& disabled,
              weft::Arithmetic arithmetic) {
             const weft::ModelOptions options{.disabled = disabled, .arithmetic = arithmetic};
             new (self) Model{
                 load(source, signature, data_folder,
                      [&](weft::Graph graph) { return make_model(std::move(graph), options); }),
                 name};
           })
      .def(
          "inputs",
          [](const Model& self) { return describe(self.model.inputs(), self.model.description()); })
      .def("outputs",
           [](const Model& self) {
             return describe(self.model.outputs(), self.model.description());
           })
      .def("description", [](const Model& self) { return describe(self.model.description()); })
      .def(
          "run",
          [](Model& self, Executor& executor, nb::handle feed, nb::handle names,
             std::string_view priority, Seconds timeout, const std::stop_source* stop, Seed seed) {
            return self.run(executor, feed, names, {priority_of(priority), timeout, stop, seed});
          },
          nb::arg(), any, any, nb::arg(), any, any, any)
      .def(
          "submit",
          [](const Model& self, Executor& executor, nb::handle feed, std::string_view priority,
             Seconds timeout, const std::stop_source* stop, Seed seed,
             weft::CompletionQueue& completions, std::uint64_t tag) {
            return self.submit(executor, feed,
                               {priority_of(priority), timeout, stop, seed, &completions, tag});
          },
          nb::arg(), any, nb::arg(), any, any, any, nb::arg(), nb::arg(), nb::keep_alive<0, 2>());

  nb::class_<Stream>(module, "Stream")
      .def("__init__",
           [](Stream* self, Executor& executor, const Model& model,
              const std::vector<std::tuple<std::string, std::string>>& feedback,
              const nb::dict& initial, std::string_view priority) {
             weft::StreamOptions options{.priority = priority_of(priority)};
             for (const auto& [output, input] : feedback)
               options.feedback.push_back({output, input});
             const HeldInputs given(initial, model.model.inputs());
             for (const weft::Input& each : given.list()) {
               const auto& [name, view, owner] = weft::detail::state_of(each);
               const auto loop = std::ranges::find(options.feedback, name, &weft::Feedback::input);
               weft::detail::require(loop != options.feedback.end(), weft::detail::quote(name),
                                     " has an initial value, but nothing is fed back to it");
               loop->initial = weft::Tensor(view);
             }
             new (self) Stream(executor, model, options);
           })
      .def(
          "run",
          [](Stream& self, nb::handle feed, nb::handle names, Seconds timeout,
             const std::stop_source* stop,
             Seed seed) { return self.run(feed, names, {{}, timeout, stop, seed}); },
          any, any, any, any, any)
      .def(
          "submit",
          [](Stream& self, nb::handle feed, Seconds timeout, const std::stop_source* stop,
             Seed seed, weft::CompletionQueue& completions, std::uint64_t tag) {
            return self.submit(feed, {{}, timeout, stop, seed, &completions, tag});
          },
          any, any, any, any, nb::arg(), nb::arg(), nb::keep_alive<0, 1>())
      .def("reset", &Stream::reset);
}

void define_generation(nb::module_& module) {
  nb::class_<weft::Decoder>(module, "Decoder")
      .def("__init__",
           [](weft::Decoder* self, nb::handle source, const Path& data_folder, weft::Index capacity,
              const std::vector<std::string>& disabled, weft::Arithmetic arithmetic) {
             const weft::DecoderOptions options{
                 .capacity = capacity, .model = {.disabled = disabled, .arithmetic = arithmetic}};
             new (self) weft::Decoder(load(source, "", data_folder, [&](weft::Graph graph) {
               return make_decoder(std::move(graph), options);
             }));
           })
      .def("capacity", &weft::Decoder::capacity)
      .def("vocabulary_size", &weft::Decoder::vocabulary_size)
      .def("why_cache_is_copied",
           [](const weft::Decoder& self) { return text_of(self.why_cache_is_copied()); })
      .def("context_inputs",
           [](const weft::Decoder& self) { return describe(self.context_inputs(), {}); });

  nb::class_<Answer>(module, "Answer").def("next", &Answer::next).def("stop", &Answer::stop);

  nb::class_<Generator>(module, "Generator")
      .def("__init__",
           [](Generator* self, Executor& executor, const weft::Decoder& decoder,
              std::string_view priority) {
             new (self) Generator(executor, decoder, priority_of(priority));
           })
      .def(
          "start",
          [](Generator& self, const std::vector<weft::Token>& prompt, weft::Index max_tokens,
             const std::vector<weft::Token>& stop_tokens, float temperature, weft::Index top_k,
             float top_p, Seed seed, Seconds timeout, const std::stop_source* stop) {
            return std::make_unique<Answer>(
                self, prompt,
                weft::GenerateOptions{
                    .max_tokens = max_tokens,
                    .stop_tokens = stop_tokens,
                    .sampling = {temperature, top_k, top_p, seed},
                    .timeout = duration_of(timeout),
                    .stop = stop != nullptr ? stop->get_token() : std::stop_token(),
                    .name = "generation"});
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
          nb::arg().none(), nb::arg().none())
      .def("length", [](const Generator& self) { return self.generator.length(); })
      .def("tokens",
           [](const Generator& self) {
             return std::vector(self.generator.tokens().begin(), self.generator.tokens().end());
           })
      .def("logits",
           [](const Generator& self) {
             return copy_of({{std::ssize(self.generator.logits())}, self.generator.logits()});
           })
      .def("rewind", [](Generator& self, weft::Index count) { self.generator.rewind(count); })
      .def("set_context", [](Generator& self, nb::handle feed) {
        self.generator.set_context(HeldInputs(feed, self.decoder.context_inputs()).list());
      });
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const weft::Error& error) {
    constexpr std::array kinds = {"invalid", "unsupported", "limit", "system"};
    set_error(kinds[static_cast<std::size_t>(error.kind())], error.what());
  }
}

}  // namespace
}  // namespace binding

NB_MODULE(_core, module) {
  // Daemon threads may hold objects until the process ends.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(binding::translate);
  module.attr("version") =
      weft::detail::cat(WEFT_VERSION_MAJOR, ".", WEFT_VERSION_MINOR, ".", WEFT_VERSION_PATCH);
  module.def("set_main_thread", [](unsigned long identity) { binding::main_thread = identity; });
  module.def("begin_exit", [] { binding::is_exiting = true; });
  binding::define_executor(module);
  binding::define_models(module);
  binding::define_generation(module);
}
