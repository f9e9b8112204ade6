// Burst beside the shared-memory floor, iceoryx and a Unix socket, and models through a server.
#include "burst/parts.hpp"

int main(int argc, char** argv) {
  return bench::run_main(argc, argv, "Round trips between processes",
                         [](const bench::Options& options) {
                           bench::Report report(options);
                           bench::measure_transports(options, report);
                           bench::measure_serving(options, report);
                         });
}
