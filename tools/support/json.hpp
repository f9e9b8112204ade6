// The little JSON that the tool reads and writes. The JSON library is slow to compile, so only
// json.cpp includes it.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "weft/core/arithmetic.hpp"

namespace tools {

/// Values in the order of printing, each at a JSON Pointer such as "/high/runs" or "/steps/0/node".
using JsonValues = std::vector<
    std::pair<std::string, std::variant<weft::Index, double, std::string, std::vector<weft::Index>,
                                        std::vector<std::string>>>>;

void print_json(const JsonValues& values);

/// Reads a file that holds a JSON object, and returns those of its members that `names` lists.
/// Throws an Error unless they are numbers.
std::map<std::string, double> read_json_numbers(const std::filesystem::path& path,
                                                const std::vector<std::string>& names);

}  // namespace tools
