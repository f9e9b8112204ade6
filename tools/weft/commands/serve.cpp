// `weft serve`: runs models for other processes until it is told to stop.
#include "weft/serve.hpp"

#include <csignal>
#include <iostream>

#include "tools/support/exit_status.hpp"
#include "tools/support/latencies.hpp"
#include "tools/support/loading.hpp"
#include "tools/support/text.hpp"
#include "tools/weft/commands/commands.hpp"
#include "weft/executor.hpp"

namespace tools {

int ServeCommand::execute() const {
  std::vector<weft::burst::NamedModel> loaded;
  for (const std::string& argument : models) {
    const std::size_t equals = argument.find('=');
    if (equals == std::string::npos) refuse(in_quotes(argument), " must be NAME=MODEL");
    loaded.push_back(
        {argument.substr(0, equals), load_model(argument.substr(equals + 1), options)});
  }

  // A log that nobody reads any more is no reason to stop serving.
  std::signal(SIGPIPE, SIG_IGN);
  const auto window = std::chrono::duration_cast<weft::Duration>(Seconds(poll_seconds));
  weft::Executor<> executor({.workers = threads}, {}, {window});
  const weft::burst::Server server(
      executor, socket, loaded,
      {.limits = limits,
       .max_clients = max_clients,
       .group = group,
       .handle_signals = true,
       .log = [](std::string_view line) { std::cerr << join("weft: ", printable(line), '\n'); }});
  std::cout << "Serving " << loaded.size() << (loaded.size() == 1 ? " model" : " models") << " at "
            << printable(socket) << '\n'
            << std::flush;
  server.wait();
  return exit_done;
}

}  // namespace tools
