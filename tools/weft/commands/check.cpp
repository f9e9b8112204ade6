// `weft check`: folders in the ONNX test layout against their expected outputs.
#include <algorithm>
#include <iostream>

#include "tools/support/exit_status.hpp"
#include "tools/support/test_data.hpp"
#include "tools/support/text.hpp"
#include "tools/weft/commands/commands.hpp"

namespace tools {
namespace {

enum class Verdict : std::uint8_t { passed, differs, unusable, unsupported };

std::pair<Verdict, std::string> judge(const std::string& folder, const Runner& runner,
                                      const weft::ModelOptions& options) {
  try {
    std::string mismatch = check_folder(folder, runner, options);
    return {mismatch.empty() ? Verdict::passed : Verdict::differs, std::move(mismatch)};
  } catch (const weft::Error& error) {
    const bool is_lack = error.kind() == weft::ErrorKind::unsupported;
    return {is_lack ? Verdict::unsupported : Verdict::unusable, error.what()};
  } catch (const std::exception&) {
    return {Verdict::unusable, current_cause()};
  }
}

std::string folder_name(const std::string& folder) {
  const auto path = (std::filesystem::current_path() / folder / "").lexically_normal();
  return printable(path.parent_path().filename().string());
}

/// Joins the indented lines on which an error lists its causes.
std::string on_one_line(std::string text) {
  for (std::size_t at = 0; (at = text.find("\n  ", at)) != std::string::npos;) {
    text.replace(at, 3, at > 0 && text[at - 1] == ':' ? " " : "; ");
  }
  return printable(text);
}

}  // namespace

int CheckCommand::execute() const {
  const Runner runner(threads);
  std::vector<Verdict> verdicts;
  for (const std::string& folder : folders) {
    const auto [verdict, reason] = [&] {
      const ProgressLine progress(join(verdicts.size() + 1, '/', folders.size(), ' ', folder));
      return judge(folder, runner, options);
    }();
    verdicts.push_back(verdict);
    const char* word = verdict == Verdict::passed        ? "PASS "
                       : verdict == Verdict::unsupported ? "SKIP "
                                                         : "FAIL ";
    std::cout << word << folder_name(folder) << (reason.empty() ? "" : " - ") << on_one_line(reason)
              << '\n'
              << std::flush;
    if (verdict == Verdict::unusable) std::cerr << "weft: " << reason << '\n';
  }

  const auto count = [&](Verdict verdict) { return std::ranges::count(verdicts, verdict); };
  std::cout << count(Verdict::passed) << " passed, "
            << count(Verdict::differs) + count(Verdict::unusable) << " failed, "
            << count(Verdict::unsupported) << " skipped\n";
  if (count(Verdict::unusable) > 0) return exit_error;
  return count(Verdict::differs) > 0 ? exit_check_failed : exit_done;
}

}  // namespace tools
