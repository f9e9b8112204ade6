#include "weft/core/text.hpp"

#include "support/catch.hpp"

namespace weft {

TEST_CASE("letters of any script are printed as they are") {
  const std::string letters = "a \"\\ \u00a0é\u0800猫\ud7ff\U00010000\U0010ffff";
  CHECK(printable(letters) == letters);
}

TEST_CASE("controls and bytes that are not UTF-8 are spelled out") {
  CHECK(printable("a\x1b[2J\n\x7f") == R"(a\x1b[2J\x0a\x7f)");
  CHECK(printable("\xc2\x9b \x9b") == R"(\xc2\x9b \x9b)");
  CHECK(printable("caf\xe9 \xe7\x8c") == R"(caf\xe9 \xe7\x8c)");
  CHECK(printable("\xc0\x9b \xe0\x80\x9b \xf0\x80\x80\x9b") ==
        R"(\xc0\x9b \xe0\x80\x9b \xf0\x80\x80\x9b)");
  CHECK(printable("\xed\xa0\x80 \xf4\x90\x80\x80") == R"(\xed\xa0\x80 \xf4\x90\x80\x80)");
}

}  // namespace weft
