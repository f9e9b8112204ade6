// The tool's commands, as one struct each. main.cpp fills a struct from the command line and calls
// its `execute`, which is defined in the file of that name here and returns the exit status. So
// only main.cpp compiles the option parser, and it compiles nothing of the runtime.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weft/burst/limits.hpp"
#include "weft/runtime/options.hpp"

namespace tools {

struct InfoCommand {
  std::string model;
  std::vector<std::string> shapes;
  weft::ModelOptions options;

  [[nodiscard]] int execute() const;
};

struct RunCommand {
  std::string model;
  std::string connect;
  std::vector<std::string> inputs;
  std::string output_dir;
  std::optional<std::uint64_t> seed;
  weft::ModelOptions options;
  unsigned threads = 0;

  [[nodiscard]] int execute() const;
};

struct CheckCommand {
  std::vector<std::string> folders;
  weft::ModelOptions options;
  unsigned threads = 0;

  [[nodiscard]] int execute() const;
};

struct BenchCommand {
  std::string model;
  std::string connect;
  std::string data;
  std::vector<std::string> shapes;
  weft::ModelOptions options;
  double seconds = 2;
  bool json = false;
  bool profile = false;
  unsigned threads = 0;

  [[nodiscard]] int execute() const;
};

struct MixCommand {
  std::string high;
  std::string low;
  double every_seconds = 0;
  double seconds = 5;
  bool json = false;
  bool caller_thread = false;
  bool thread_per_model = false;
  bool whole_jobs = false;
  std::string trace;
  unsigned threads = 0;

  [[nodiscard]] int execute() const;
};

struct GenerateCommand {
  std::string model;
  std::vector<std::int64_t> tokens;
  weft::Index count = 0;
  bool json = false;
  bool copy_cache = false;
  weft::ModelOptions options;
  unsigned threads = 0;

  [[nodiscard]] int execute() const;
};

struct ReportCommand {
  double seconds = 48;
  bool json = false;
  unsigned threads = 0;

  [[nodiscard]] int execute() const;
};

struct ServeCommand {
  std::vector<std::string> models;
  std::string socket;
  std::string group;
  weft::burst::Limits limits;
  weft::Index max_clients = 64;
  double poll_seconds = 200e-6;
  weft::ModelOptions options;
  unsigned threads = 0;

  [[nodiscard]] int execute() const;
};

}  // namespace tools
