// The command line that every benchmark takes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace bench {

struct Options {
  bool quick = false;                   ///< `--quick`: finish within a minute.
  std::string json{};                   ///< `--json FILE`
  std::vector<unsigned> threads{1, 2};  ///< `--threads 1,2`
  std::vector<std::string> filters{};   ///< `--filter TEXT,TEXT`
  std::vector<std::string> left_out{};  ///< `--without PEER,PEER`
  double seconds = 0;                   ///< `--seconds S`, for `mixed`. 0 if it was not given.

  /// Whether the case's name holds one of the filters, or there is none. A filter that ends in `$`
  /// must end the name.
  [[nodiscard]] bool wants_case(std::string_view name) const;

  [[nodiscard]] bool wants_peer(std::string_view name) const;
};

/// Runs `benchmark` as a program's `main`. Exits with 2 on bad usage, and with 1 if it throws.
int run_main(int argc, char** argv, const char* description, void (*benchmark)(const Options&));

}  // namespace bench
