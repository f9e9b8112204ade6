#include "support/options.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

namespace bench {

bool Options::wants_case(std::string_view name) const {
  const std::string ended = std::string(name) + '$';
  return filters.empty() || std::ranges::any_of(filters, [&](const std::string& filter) {
           return ended.find(filter) != std::string::npos;
         });
}

bool Options::wants_peer(std::string_view name) const {
  return std::ranges::find(left_out, name) == left_out.end();
}

int run_main(int argc, char** argv, const char* description, void (*benchmark)(const Options&)) {
  Options options;
  CLI::App app(description);
  app.add_flag("--quick", options.quick, "Fewer samples, to finish within a minute");
  app.add_option("--json", options.json, "Also write the rows to this file");
  app.add_option("--threads", options.threads, "Thread counts (default: 1,2)")
      ->delimiter(',')
      ->check(CLI::PositiveNumber);
  app.add_option("--filter", options.filters, "Only cases whose name holds one of these")
      ->delimiter(',');
  app.add_option("--without", options.left_out, "Peers to leave out")->delimiter(',');
  app.add_option("--seconds", options.seconds, "For mixed: one round, this long for each load")
      ->check(CLI::Range(0.01, 3600.0));
  try {
    app.parse(argc, argv);
    benchmark(options);
    return 0;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}

}  // namespace bench
