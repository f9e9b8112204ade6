// The forms in which exporters write models, each of which must be read.
#include "reader.hpp"
#include "support/catch.hpp"

namespace weft::test::proto {
namespace {

TEST_CASE("each element type is read from its raw and from its typed field") {
  struct Case {
    int number;
    DataType type;
    Bytes typed;
    Bytes bytes;
  };
  const std::vector<Case> cases = {
      {1, DataType::f32, field(4, raw<float>({1.5F, -2})), raw<float>({1.5F, -2})},
      {1, DataType::f32, real(4, 1.5F) + real(4, -2), raw<float>({1.5F, -2})},
      {2, DataType::u8, packed(5, {0, 255}), raw<std::uint8_t>({0, 255})},
      {3, DataType::s8, packed(5, {-128, 127}), raw<std::int8_t>({-128, 127})},
      {4, DataType::u16, packed(5, {1, 65535}), raw<std::uint16_t>({1, 65535})},
      {5, DataType::s16, number(5, -300) + number(5, 7), raw<std::int16_t>({-300, 7})},
      {6, DataType::s32, packed(5, {INT32_MIN, 3}), raw<std::int32_t>({INT32_MIN, 3})},
      {7, DataType::s64, packed(7, {INT64_MIN}) + number(7, 9), raw<std::int64_t>({INT64_MIN, 9})},
      {9, DataType::boolean, packed(5, {1, 0}), raw<std::uint8_t>({1, 0})},
      {10, DataType::f16, packed(5, {0x3c00, 0xc000}), raw<std::uint16_t>({0x3c00, 0xc000})},
      {11, DataType::f64, field(10, raw<double>({0.1, 3})), raw<double>({0.1, 3})},
      {12, DataType::u32, packed(11, {UINT32_MAX, 1}), raw<std::uint32_t>({UINT32_MAX, 1})},
      {13, DataType::u64, packed(11, {-1, 1}), raw<std::uint64_t>({UINT64_MAX, 1})},
  };
  for (const Case& each : cases) {
    for (const Bytes& data : {each.typed, field(9, each.bytes)}) {
      const Tensor read = tensor_from(tensor("t", each.number, {1, 2}, data));
      CAPTURE(each.number);
      CHECK((read.type() == each.type && read.shape() == Shape{1, 2}));
      CHECK(std::ranges::equal(read.bytes(), as_span(each.bytes)));
    }
  }
}

TEST_CASE("scalars, empty tensors and odd booleans are read") {
  const Tensor scalar = tensor_from(tensor("t", float32, {}, real(4, 7)));
  CHECK((scalar.shape().rank() == 0 && elements<float>(scalar) == Floats{7}));
  CHECK(to_string(tensor_from(tensor("t", int64, {3, 0}, {})).shape()) == "[3,0]");
  CHECK(tensor_from(tensor("t", 9, {1}, field(9, "\xff"))).bytes()[0] == std::byte{1});
}

TEST_CASE("weights that are listed as inputs are constants") {
  const Graph graph = graph_from(model(node("Add", {"x", "w"}, {"y"}) + input(value("w")) +
                                       input(value("x")) + initializer(floats("w", {1, 2}))));
  REQUIRE(graph.inputs.size() == 1);
  CHECK(graph.inputs[0].name == "x");
  CHECK(elements<float>(graph.constants.at("w")) == Floats{1, 2});
}

TEST_CASE("Constant nodes of every form, and sparse weights, become constants") {
  const auto sparse = [](const Sizes& dims, const Sizes& indices) {
    return field(1, floats("w", {5, 6})) + field(2, tensor("", int64, dims, packed(7, indices))) +
           packed(3, {2, 2});
  };
  const auto constant = [](const char* name, const Bytes& contents) {
    return node("Constant", {}, {name}, contents);
  };
  const Graph graph = graph_from(
      model(constant("a", attribute("value", 4, field(5, floats("", {1, 2})))) +
            constant("b", attribute("value_float", 1, real(2, 3))) +
            constant("c", attribute("value_floats", 6, real(7, 4) + real(7, 5))) +
            constant("d", attribute("value_int", 2, number(3, -6))) +
            constant("e", attribute("value_ints", 7, packed(8, {7, 8}))) +
            constant("f", attribute("sparse_value", 11, field(22, sparse({2}, {1, 2})))) +
            field(15, sparse({2, 2}, {0, 0, 1, 1}))));
  CHECK(graph.nodes.empty());
  CHECK(elements<float>(graph.constants.at("a")) == Floats{1, 2});
  CHECK(elements<float>(graph.constants.at("b")) == Floats{3});
  CHECK(elements<float>(graph.constants.at("c")) == Floats{4, 5});
  CHECK(elements<Index>(graph.constants.at("d")) == Ints{-6});
  CHECK(graph.constants.at("d").shape().rank() == 0);
  CHECK(elements<Index>(graph.constants.at("e")) == Ints{7, 8});
  CHECK(elements<float>(graph.constants.at("f")) == Floats{0, 5, 6, 0});
  CHECK(elements<float>(graph.constants.at("w")) == Floats{5, 0, 0, 6});
}

TEST_CASE("attributes are read with or without a stated type or value") {
  const Graph graph = graph_from(model(node(
      "Op", {"x", "", "z"}, {"", "y"},
      attribute("zero", 2, {}) + attribute("none", 7, {}) + attribute("mode", 3, field(4, "edge")) +
          attribute("names", 8, fields(9, {"a", "b"})) +
          field(5, field(1, "untyped") + number(8, 1) + number(8, 2)))));
  const Node& read = graph.nodes.at(0);
  CHECK(read.inputs == Names{"x", "", "z"});
  CHECK(read.outputs == Names{"", "y"});
  CHECK(read.attributes.get<Index>("zero") == 0);
  CHECK(read.attributes.get<Ints>("none").empty());
  CHECK(read.attributes.get<std::string>("mode") == "edge");
  CHECK(read.attributes.get<Strings>("names") == Names{"a", "b"});
  CHECK(read.attributes.get<Ints>("untyped") == Ints{1, 2});
}

TEST_CASE("named, unnamed and negative dimensions are open") {
  const Bytes shape = fields(1, {field(2, "batch"), "", number(1, -7), number(1, 0), number(1, 3)});
  const Graph graph = graph_from(
      model(input(field(1, "x") + field(2, field(1, number(1, float32) + field(2, shape)))) +
            input(field(1, "any") + field(2, field(1, number(1, int64)))) +
            input(value("scalar", float32, {})) + output(field(1, "y"))));
  CHECK(to_string(graph.inputs.at(0).shape.value()) == "[?,?,?,0,3]");
  CHECK((graph.inputs.at(1).type == DataType::s64 && !graph.inputs.at(1).shape));
  CHECK(graph.inputs.at(2).shape.value().rank() == 0);
  CHECK(!graph.outputs.at(0).type);
}

TEST_CASE("each node has the opset of its domain, and unused domains do not matter") {
  const Graph graph = graph_from(model(node("Relu", {"x"}, {"a"}, domain("ai.onnx")) +
                                           node("QGemm", {"a"}, {"b"}, domain("com.microsoft")),
                                       13) +
                                 opset("com.microsoft", 1) + opset("ai.onnx.ml", 999) +
                                 opset("org.pytorch.aten", 1));
  CHECK((graph.nodes.at(0).op == "Relu" && graph.nodes.at(0).opset == 13));
  CHECK((graph.nodes.at(1).op == "com.microsoft.QGemm" && graph.nodes.at(1).opset == 1));
  CHECK(graph_from(model(node("Not", {"x"}, {"y"}), 1)).nodes.at(0).opset == 1);
}

TEST_CASE("functions are inlined, with their attributes, opsets and subgraphs") {
  const Bytes refer = attribute("alpha", 1, field(21, "slope"));
  const Bytes branch = node("Neg", {"t"}, {"n"}) + output(value("n"));
  const Bytes leaky = function(
      "Leaky", {"in", "optional"}, {"out", "unwanted"},
      {node_message("LeakyRelu", {"in", "optional"}, {"t"}, refer),
       node_message("If", {"t"}, {"out", "unwanted"}, subgraph("then_branch", branch))},
      field(9, number(2, 16)) + field(11, field(1, "slope") + number(20, 1) + real(2, 0.5F)));
  const Bytes outer =
      function("Outer", {"p"}, {"q", "p"}, {node_message("Leaky", {"p"}, {"q"}, domain("local"))});
  const Graph graph = graph_from(
      model(node("Leaky", {"x"}, {"t"}, domain("local") + attribute("slope", 1, real(2, 2))) +
            node("Outer", {"t"}, {"y", "copy"}, domain("local"))) +
      leaky + outer);

  REQUIRE(graph.nodes.size() == 5);
  const Node& first = graph.nodes[0];
  CHECK((first.inputs == Names{"x", ""} && first.opset == 16));
  CHECK(first.attributes.get<float>("alpha") == 2);
  CHECK(first.outputs[0] != "t");
  CHECK((graph.nodes[1].inputs == first.outputs && graph.nodes[1].outputs[0] == "t"));
  const Graph& inner = *graph.nodes[1].attributes.get<Subgraph>("then_branch");
  CHECK(inner.nodes.at(0).inputs == first.outputs);
  CHECK(inner.nodes.at(0).outputs[0] == inner.outputs.at(0).name);

  CHECK((graph.nodes[2].op == "Identity" && graph.nodes[2].inputs == Names{"t"} &&
         graph.nodes[2].outputs == Names{"copy"}));
  CHECK(graph.nodes[3].attributes.get<float>("alpha") == 0.5F);
  CHECK(graph.nodes[3].outputs != first.outputs);
  CHECK(graph.nodes[4].outputs[0] == "y");
}

TEST_CASE("weights of any size come out of a file as they come out of memory") {
  const auto ramp = [](const std::string& name, Index count) {
    Floats values;
    for (Index i = 0; i < count; ++i) values.push_back(static_cast<float>(i + count));
    return floats(name, values);
  };
  Bytes graph;
  for (const Index count : {1, 4090, 4095, 4096, 4097, 3, 50'000, 8192}) {
    const std::string name = std::to_string(count);
    graph += initializer(ramp(name, count)) +
             node("Constant", {}, {"c" + name}, attribute("value", 4, field(5, ramp("", count))));
  }
  graph += initializer(tensor("typed", float32, {9000}, field(4, raw(Floats(9000, 3)))));
  const Bytes bytes = model(node("If", {"x"}, {"y"}, subgraph("then_branch", graph)) + graph);

  const TemporaryFolder folder;
  const Graph from_memory = graph_from(bytes);
  const Graph from_file = graph_from_file(folder.write("große datei.onnx", bytes));
  const Graph& inner = *from_file.nodes.at(0).attributes.get<Subgraph>("then_branch");
  CHECK(from_memory.constants.size() == 17);
  for (const auto& [name, expected] : from_memory.constants) {
    CHECK((elements<float>(from_file.constants.at(name)) == elements<float>(expected) &&
           elements<float>(inner.constants.at(name)) == elements<float>(expected)));
  }
  CHECK(elements<float>(tensor_from_file(folder.write("t.pb", ramp("", 9000)))).back() == 17'999);
}

TEST_CASE("a message that is given in parts is merged, and groups are skipped") {
  const Bytes halves =
      field(5, packed(1, {2}) + number(2, float32)) + field(5, field(9, raw<float>({3, 4})));
  const Bytes declared = field(1, "x") + field(2, field(1, number(1, float32))) +
                         field(2, field(1, field(2, field(1, number(1, 5))))) +
                         field(2, field(1, field(2, field(1, number(1, 6)))));
  // Group 12 holds what would be a graph, and another group.
  const Bytes group =
      Bytes{'\x63'} + field(7, node("Hidden", {}, {})) + Bytes{'\x6b', '\x6c', '\x64'};
  const Graph graph = graph_from(
      model(node("Constant", {}, {"c"}, attribute("value", 4, halves)) + input(declared)) + group +
      field(7, node("Add", {"x", "c"}, {"y"})));
  CHECK((graph.nodes.size() == 1 && graph.nodes[0].op == "Add"));
  CHECK(elements<float>(graph.constants.at("c")) == Floats{3, 4});
  CHECK((graph.inputs[0].type == DataType::f32 && graph.inputs[0].shape == Shape{5, 6}));
  CHECK(error_of([] { graph_from(model(node("Relu", {}, {})) + "\x63"); }).starts_with("invalid"));
}

TEST_CASE("narrow constants are widened, and those of other types may lie unused") {
  const Graph graph =
      graph_from(model(initializer(tensor("b", 16, {2}, packed(5, {0x3fc0, 0xc000}))) +
                       initializer(tensor("i", 22, {3}, field(9, "\x8f\x07"))) +
                       initializer(tensor("u", 21, {2}, packed(5, {0x8f}))) +
                       initializer(tensor("s", 8, {1}, field(6, "cat"))) + input(value("s", 8))));
  CHECK(elements<float>(graph.constants.at("b")) == Floats{1.5F, -2});
  CHECK(elements<std::int8_t>(graph.constants.at("i")) == std::vector<std::int8_t>{-1, -8, 7});
  CHECK(elements<std::uint8_t>(graph.constants.at("u")) == std::vector<std::uint8_t>{15, 8});
  CHECK(graph.inputs.empty());
}

TEST_CASE("what a model says of itself is kept") {
  const Bytes sizes = field(1, field(2, "batch")) + field(1, number(1, 3));
  const Bytes graph = field(2, "net") + input(field(1, "x") + field(2, field(1, field(2, sizes)))) +
                      output(value("y"));
  const ModelDescription said =
      graph_from(model(graph) + field(2, "maker") + field(3, "1.0") + field(4, "org") +
                 number(5, 7) + field(6, "text") + field(14, field(1, "rate") + field(2, "16000")) +
                 opset("com.microsoft", 1))
          .description;
  CHECK((said.name == "net" && said.producer == "maker" && said.producer_version == "1.0"));
  CHECK((said.domain == "org" && said.version == 7 && said.doc == "text" &&
         said.format_version == 8));
  CHECK(said.metadata.at("rate") == "16000");
  CHECK((said.opsets.at("ai.onnx") == 17 && said.opsets.at("com.microsoft") == 1));
  CHECK((said.axis_names.size() == 1 && said.axis_names.at("x") == Strings{"batch", ""}));
}

TEST_CASE("a graph of 100,000 nodes is read") {
  Bytes chain;
  for (int i = 0; i < 100'000; ++i)
    chain += node("Neg", {std::to_string(i)}, {std::to_string(i + 1)});
  CHECK(graph_from(model(chain)).nodes.at(99'999).outputs == Names{"100000"});
}

}  // namespace
}  // namespace weft::test::proto
