// A temporary folder of made-up kernel files, which stands for "/".
#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <string>

namespace weft::test {

using Files = std::map<std::string, std::string>;

struct FakeRoot {
  explicit FakeRoot(const Files& files) {
    for (const auto& [name, text] : files) {
      std::filesystem::create_directories((path / name).parent_path());
      std::ofstream(path / name) << text << '\n';
    }
  }

  ~FakeRoot() { std::filesystem::remove_all(path); }

  std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("weft-root-" + std::to_string(getpid()));
};

}  // namespace weft::test
