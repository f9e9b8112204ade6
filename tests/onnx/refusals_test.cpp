// Files that cannot be read, each with an error that names the cause.
#include <random>

#include "reader.hpp"
#include "support/catch.hpp"

namespace weft::test::proto {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

struct Refusal {
  Bytes bytes;
  std::string kind;
  std::string cause;
  OnnxOptions options{};
};

void check_refusals(const std::vector<Refusal>& refusals) {
  const TemporaryFolder folder;
  for (const Refusal& each : refusals) {
    const fs::path file = folder.write("m.onnx", each.bytes);
    const std::string from_file = error_of([&] { graph_from_file(file, each.options); });
    CHECK_THAT(from_file, ContainsSubstring(each.kind + ": " + file.string() + ": ") &&
                              ContainsSubstring(each.cause));
    CHECK_THAT(error_of([&] { graph_from(each.bytes, each.options); }),
               ContainsSubstring(each.kind + ": ") && ContainsSubstring(each.cause));
  }
}

Bytes with_weight(const Bytes& weight) { return model(initializer(weight)); }

Bytes call(const std::string& name) { return node_message(name, {"x"}, {"y"}, domain("local")); }

TEST_CASE("near misses are named") {
  check_refusals({
      {"", "invalid", "empty"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\n", "invalid", "git lfs pull"},
      {"\n\n<!DOCTYPE html>\n<html>", "invalid", "HTML"},
      {"\xef\xbb\xbf<html lang=\"en\">", "invalid", "HTML"},
      {"\x1c\0\0\0TFL3\x14\0"s, "invalid", "TFLite"},
      {"PK\3\4\0\0\x08\x08"s, "invalid", "PyTorch"},
      {"\x80\x02\x8a\x0al\xfc\x9c", "invalid", "PyTorch"},
      {"\x08\1\0\0\0\0\0\0{\"__metadata__\""s, "invalid", "safetensors"},
      {"Hello, this is some text.", "invalid", "not ONNX"},
      {number(1, 8), "invalid", "no graph"},
  });
  const TemporaryFolder folder;
  CHECK_THAT(error_of([&] { graph_from_file(folder.path()); }), ContainsSubstring("is a folder"));
  CHECK_THAT(error_of([&] { graph_from_file(folder.path() / "a\x1b.onnx"); }),
             ContainsSubstring("a\\x1b.onnx: no such file"));
}

TEST_CASE("tensors and nodes that contradict themselves are invalid") {
  const Bytes sparse = field(1, floats("w", {5})) + field(2, tensor("", int64, {1}, number(7, 4)));
  const Bytes axis = attribute("axis", 2, number(3, 1));
  check_refusals({
      {with_weight(tensor("w", float32, {3}, field(9, "1234"))), "invalid",
       "weight \"w\": float32 [3] takes 12 bytes, but the data has 4"},
      {with_weight(tensor("w", int64, {1}, packed(7, {1, 2}))), "invalid", "the data has 16"},
      {with_weight(tensor("w", float32, {1LL << 40}, {})), "invalid", "the data has 0"},
      {with_weight(tensor("w", float32, {1LL << 40, 1LL << 40}, {})), "invalid", "overflows"},
      {with_weight(tensor("w", float32, {0, 1LL << 40, 1LL << 40}, {})), "invalid", "overflows"},
      {with_weight(tensor("w", float32, {-1}, {})), "invalid", "negative size"},
      {with_weight(tensor("w", 0, {}, {})), "invalid", "undefined"},
      {with_weight(field(2, "a type that is no number")), "invalid", "damaged"},
      {model(field(15, sparse + packed(3, {4}))), "invalid", "sparse index 4 lies outside [4]"},
      {model(initializer(floats("w", {1})) + initializer(floats("w", {2}))), "invalid",
       "\"w\" is defined twice"},
      {model(node("Concat", {"x"}, {"y"}, axis + axis)), "invalid", "\"axis\" is given twice"},
      {model(node("Constant", {}, {"y"})), "invalid", "node \"y\" (Constant): it has no value"},
      {model(field(1, call("F"))) + function("F", {"x"}, {"y"}, {call("F")}), "invalid",
       "calls itself"},
      {model(field(1, call("F"))) + function("F", {}, {"y"}, {}), "invalid", "only 0 inputs"},
  });
}

TEST_CASE("operators and attributes that are not ONNX's own are invalid") {
  const Bytes bound = attribute("min", 1, real(2, 0));
  check_refusals({
      {model(node("LookUp", {"x"}, {"y"}, domain("weft"))), "invalid", "is reserved"},
      {model(node("Conv", {"x"}, {"y"}, attribute("weft.activation", 2, {}))), "invalid",
       "is reserved"},
      {model(node("Clip", {"x"}, {"y"}, bound), 11), "invalid", "no attribute \"min\" in opset 11"},
      {model(node("Clip", {"x", "min"}, {"y"}), 10), "invalid", "attributes before opset 11"},
      {model(node("Elu", {"x"}, {"y"}, attribute("alpha", 1, field(21, "a")))), "invalid",
       "outside a function"},
  });
}

TEST_CASE("all that is unsupported is listed at once") {
  const Bytes lacking =
      model(initializer(tensor("names", 8, {1}, field(6, "cat"))) + input(value("h", 16)) +
                node("Identity", {"names"}, {"n"}) +
                output(field(1, "list") + field(2, field(4, ""))) + node("Add", {"a", "b"}, {"c"}) +
                node("Constant", {}, {"s"}, attribute("value_string", 3, field(4, "dog"))),
            6);
  check_refusals({
      {lacking, "unsupported", "5 things are not supported"},
      {lacking, "unsupported", "node \"n\" (Identity): element type string"},
      {lacking, "unsupported", "input \"h\": element type bfloat16"},
      {lacking, "unsupported", "output \"list\": sequences"},
      {lacking, "unsupported", "node \"c\" (Add): opset 6 is too old"},
      {model(node("Relu", {"x"}, {"y"}), 99), "unsupported", "opset 99 is too new"},
      {model(node("Add", {"a", "b"}, {"c"}), 1), "unsupported", "export the model again"},
      {model(initializer(tensor("z", 22, {}, number(5, 1))) +
             node("QuantizeLinear", {"x", "s", "z"}, {"y"})),
       "unsupported", "4-bit integers are supported only as weights"},
      {model(initializer(tensor("b", 16, {}, number(5, 1))) + node("CastLike", {"x", "b"}, {"y"})),
       "unsupported", "bfloat16"},
  });
}

TEST_CASE("a limit that is exceeded is named") {
  Bytes nested = node("Neg", {"x"}, {"y"});
  for (int i = 0; i < 1000; ++i) nested = node("If", {"x"}, {"y"}, subgraph("then_branch", nested));
  // Each function calls the next twice, which would make 2^30 calls.
  Bytes doubling = model(field(1, call("0"))) + function("30", {"x"}, {"y"}, {});
  for (int i = 0; i < 30; ++i) {
    const Bytes next = call(std::to_string(i + 1));
    doubling += function(std::to_string(i), {"x"}, {"y"}, {next, next});
  }
  // Each function hands the next a graph that has its own graph twice.
  const auto borrowed = [](const char* name) { return attribute(name, 5, field(21, "g")); };
  const Bytes twice = node("If", {"x"}, {"z"}, borrowed("then_branch") + borrowed("else_branch"));
  Bytes sharing = model(field(1, call("0") + subgraph("g", {}))) + function("25", {"x"}, {"y"}, {});
  for (int i = 0; i < 25; ++i) {
    sharing += function(std::to_string(i), {"x"}, {"y"},
                        {call(std::to_string(i + 1)) + subgraph("g", twice)});
  }
  const Bytes hollow = field(1, floats("w", {})) + field(2, tensor("", int64, {0}, {}));
  check_refusals({
      {model(nested), "limit", "max_nesting"},
      {sharing, "limit", "max_nodes"},
      {doubling, "limit", "more than 1000 nodes; OnnxOptions::max_nodes", {.max_nodes = 1000}},
      {model(field(15, hollow + packed(3, {1LL << 40}))), "limit", "max_bytes"},
      {with_weight(floats("w", Floats(500))), "limit", "max_bytes", {.max_bytes = 1999}},
      {model(node("Op", {}, {}, attribute("a", 2, {}) + attribute("b", 2, {}))),
       "limit",
       "max_attributes",
       {.max_attributes = 1}},
      {with_weight(tensor("w", float32, Sizes(11, 1), real(4, 1))), "limit", "at most 10 axes"},
  });
}

TEST_CASE("external data is read from the model's folder and from nowhere else") {
  const TemporaryFolder root;
  const Bytes data = raw<float>({1, 2, 3});
  const fs::path outside = root.write("model-two/outside.bin", data);
  root.write("model/sub/w.bin", data);
  fs::create_symlink("sub/w.bin", root.path() / "model/inner link");
  fs::create_symlink(outside, root.path() / "model/outer link");
  fs::create_directory_symlink(outside.parent_path(), root.path() / "model/outer folder");

  const auto model_for = [](const std::string& location, const std::string& offset = "4") {
    return with_weight(tensor("w", float32, {2}, external(location, offset)));
  };
  const auto weight = [](const Graph& graph) { return elements<float>(graph.constants.at("w")); };
  const auto read = [&](const Bytes& bytes) {
    return graph_from_file(root.write("model/m", bytes));
  };
  const auto error = [&](const Bytes& bytes) { return error_of([&] { read(bytes); }); };

  for (const char* location : {"sub/w.bin", "./sub/../sub/w.bin", "inner link"}) {
    CHECK(weight(read(model_for(location))) == Floats{2, 3});
  }
  for (const std::string& location :
       Names{"../model-two/outside.bin", outside.string(), "outer link", "outer folder/outside.bin",
             "absent/../outer link"}) {
    CAPTURE(location);
    CHECK_THAT(error(model_for(location)),
               ContainsSubstring("stays inside") || ContainsSubstring("no such file"));
  }
  CHECK_THAT(error(model_for("gone.bin")), ContainsSubstring("\"gone.bin\": no such file"));
  CHECK_THAT(error(model_for("sub/w.bin", "8")), ContainsSubstring("cut off"));
  CHECK_THAT(error(model_for("sub/w.bin", "9223372036854775807")), ContainsSubstring("cut off"));
  CHECK_THAT(error(model_for("sub/w.bin", "-4")), ContainsSubstring("not a number of bytes"));

  CHECK_THAT(error_of([&] { graph_from(model_for("w.bin")); }), ContainsSubstring("data_folder"));
  CHECK(weight(graph_from(model_for("w.bin"), {.data_folder = root.path() / "model/sub"})) ==
        Floats{2, 3});

  // As in a download cache, where both files are links into one other folder.
  fs::create_symlink(root.write("model-two/m", model_for("outer link")),
                     root.path() / "model/link");
  CHECK(weight(graph_from_file(root.path() / "model/link")) == Floats{2, 3});

  // A cache may also spread its files over several folders.
  fs::create_symlink(root.write("blobs/cd/data", data), root.path() / "model/data");
  const auto through_link = [&](const char* name, const std::string& location) {
    const fs::path link = root.path() / "model" / name;
    fs::create_symlink(root.write(fs::path("blobs/ab") / name, model_for(location)), link);
    return graph_from_file(link);
  };
  CHECK(weight(through_link("cached", "data")) == Floats{2, 3});
  root.write("blobs/ab/beside", data);
  CHECK(weight(through_link("alone", "beside")) == Floats{2, 3});
  CHECK_THAT(error_of([&] { through_link("leaves", "../blobs/cd/data"); }),
             ContainsSubstring("stays inside"));
  CHECK_THAT(error_of([&] { through_link("strays", "outer link"); }),
             ContainsSubstring("stays inside"));
}

TEST_CASE("a file that is cut off anywhere is invalid, and a damaged one never crashes") {
  const Bytes body = node("Constant", {}, {"c"}, attribute("value_ints", 7, packed(8, {1, 300})));
  const Bytes whole =
      model(node("If", {"x"}, {"y"}, subgraph("then_branch", body + output(value("c")))) +
            initializer(floats("w", {1, 2})) + input(value("x")) + output(value("y")));
  for (std::size_t length = 1; length < whole.size(); ++length) {
    CHECK_THAT(error_of([&] { graph_from(whole.substr(0, length)); }),
               ContainsSubstring("invalid: ") && ContainsSubstring("cut off"));
  }

  std::minstd_rand random;
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    Bytes damaged = whole;
    for (int i = 0; i < 2; ++i) damaged[random() % damaged.size()] = static_cast<char>(random());
    refused += error_of([&] { graph_from(damaged); }) == "no error" ? 0 : 1;
  }
  CHECK((refused > 1000 && refused < 3000));
}

}  // namespace
}  // namespace weft::test::proto
