#include "tools/support/json.hpp"

#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>

#include "tools/support/text.hpp"

namespace tools {

using Json = nlohmann::ordered_json;

void print_json(const JsonValues& values) {
  Json json;
  for (const auto& [pointer, value] : values) {
    Json& place = json[Json::json_pointer(pointer)];
    std::visit([&](const auto& plain) { place = plain; }, value);
  }
  std::cout << json.dump(-1, ' ', true, Json::error_handler_t::replace) << '\n';
}

std::map<std::string, double> read_json_numbers(const std::filesystem::path& path,
                                                const std::vector<std::string>& names) {
  const std::string file = printable(path.string());
  Json json;
  try {
    json = Json::parse(std::ifstream(path));
  } catch (const Json::exception& error) {
    refuse(file, ": ", printable(error.what()));
  }
  if (!json.is_object()) refuse(file, ": it must hold an object");

  std::map<std::string, double> numbers;
  for (const std::string& name : names) {
    if (!json.contains(name)) continue;
    if (!json[name].is_number()) refuse(file, ": ", in_quotes(name), " must be a number");
    numbers[name] = json[name].get<double>();
  }
  return numbers;
}

}  // namespace tools
