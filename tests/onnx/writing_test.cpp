#include <cstdint>
#include <filesystem>
#include <limits>
#include <numeric>
#include <string>

#include <nir/ops/structure.hpp>
#include <nir/save.hpp>
#include <nir/test_data.hpp>

#include "src/io/file.hpp"
#include "tests/onnx/text_models.hpp"

namespace nir::test {
namespace {

using testing::HasSubstr;
using testing::Not;

Model through_bytes(const Model& model, const SaveOptions& options = {}) {
  return load_from_memory(Buffer::of(to_onnx(model, options)), {.keep_faulty = true});
}

Model returning(const Tensor& tensor) {
  Builder builder;
  builder.output("y", builder.constant(tensor, "w"));
  return {.graph = builder.finish()};
}

TEST(Writing, KeepsNamesSymbolsAndMetadata) {
  const Model model = through_bytes(read_text(R"(
    <ir_version: 7, opset_import: ["" : 12], producer_name: "maker", doc_string: "a \"b\"", metadata_props: ["k" : "v"]>
    net (float[N,3] "in:0") => (float[N,1] out, float[N,3] "in:0") { [total] out = ReduceSum<axes = [1]>("in:0") })"));
  EXPECT_EQ(to_onnx_text(model), R"(<
  ir_version: 7,
  opset_import: ["" : 12],
  producer_name: "maker",
  doc_string: "a \"b\"",
  metadata_props: ["k" : "v"]
>
net (float[N, 3] "in:0") => (float[N, 1] out, float[N, 3] "in:0") {
  [total] out = ReduceSum <axes: ints = [1]> ("in:0")
}
)");
}

TEST(Writing, EveryElementTypeSurvivesBothForms) {
  for (int number = 1; number <= static_cast<int>(ElementType::int2); ++number) {
    const ElementType element = *element_type_numbered(number);
    SCOPED_TRACE(to_string(element));
    Tensor tensor = Tensor::of_strings({3}, {"", "a\"\\\n#", "ü"});
    if (element == ElementType::complex64 || element == ElementType::complex128) {
      tensor = Tensor::zeros(element, {3});
      tensor.writable_bytes()[7] = std::byte{0x40};
    } else if (element != ElementType::string) {
      tensor = integers({1, -2, 0, -1, 1}).as(element);
    }
    EXPECT_EQ(first_output(through_bytes(returning(tensor))), tensor);
    EXPECT_EQ(first_output(read_text(to_onnx_text(returning(tensor)))), tensor);
  }
}

template <class Real>
Tensor awkward_numbers() {
  using Limits = std::numeric_limits<Real>;
  return Tensor::list<Real>({Real{1} / 3, -Real{0}, Limits::max(), Limits::min(), Limits::denorm_min(),
                             Limits::min() - Limits::denorm_min(), -Limits::infinity(), Limits::quiet_NaN(), 1e15F});
}

TEST(Writing, TextKeepsEveryBitOfANumber) {
  for (const Tensor& tensor : {awkward_numbers<float>(), awkward_numbers<double>()}) {
    EXPECT_EQ(first_output(read_text(to_onnx_text(returning(tensor)))), tensor);
  }
}

TEST(Writing, RaisesTheOpsetOnlyAsFarAsNeeded) {
  const Model model = read_graph(R"(g (float[N,H,W] x, float[H,W] p) => (float[N,H,W] y) {
    y = BatchNormalization<spatial = 0>(x, p, p, p, p) })",
                                 7);
  EXPECT_EQ(through_bytes(model).metadata.opsets.at(""), 14);  // for Reshape's allowzero
  EXPECT_EQ(through_bytes(read_graph("g (float x) => (float y) { y = Neg(x) }", 27)).metadata.opsets.at(""), 26);
}

TEST(Writing, NamesEachNodeThatAChosenOpsetCannotExpress) {
  const Model model = read_graph(R"(g (float[2,3,1] x, int64[1] axes) => (float[] y) {
    [smooth] a = Mish(x)  [bins] b = DFT(a)  [rows] c = Softmax<axis = 0>(b)  [sum] y = ReduceSum(c, axes) })");
  EXPECT_THAT(
      error_of([&] { to_onnx(model, {.opset = 12}); }),
      AllOf(Not(HasSubstr("\"smooth\"")), HasSubstr("\"bins\""), HasSubstr("\"sum\""), Not(HasSubstr("\"rows\""))));
}

TEST(Writing, AnUnknownOperatorKeepsItsAttributesItsCapturesAndItsOpset) {
  const Model model = read_graph(R"(g (float[2] x) => (float[2] y) {
    a = Neg(x)  b = Neg(x)  y = ImageScaler<gain = 2.5, body = inner () => (t) { t = Abs(b) }>(x, "") })",
                                 12);
  const std::string text = to_onnx_text(through_bytes(model));
  EXPECT_THAT(text, AllOf(HasSubstr("gain: float = 2.5"), HasSubstr("t = Abs (a)"), HasSubstr(R"((x, ""))")));
  EXPECT_THAT(error_of([&] { to_onnx(model, {.opset = 13}); }), HasSubstr("ImageScaler"));
}

TEST(Writing, CallsOfOneFunctionShareItUnlessTheirAttributesDiffer) {
  const Model model = read_graph(R"(g (float[1] x) => (float[1] y) {
      a = own.Leak<slope = 0.5>(x)  b = own.Leak<slope = 0.5>(a)  y = own.Leak<slope = 0.25>(b) }
    <domain: "own", opset_import: ["" : 21]> Leak<slope>(v) => (w) { w = LeakyRelu<alpha: float = @slope>(v) })");
  const Model copy = read_text(to_onnx_text(model));
  EXPECT_EQ(copy.counts.operators, (std::map<std::string, std::int64_t>{{"own.Leak", 2}, {"own.Leak_2", 1}}));
  EXPECT_EQ(first_output(copy, {floats({1}, {-16})}), floats({1}, {-1}));
}

TEST(Writing, MovesWeightsToASecondFile) {
  std::vector<float> elements(1000);
  std::ranges::iota(elements, 0);
  const Model model = returning(Tensor::list(elements));
  const Scratch scratch;
  save(model, scratch.folder() / "big.onnx", {.largest_file = 2000});
  EXPECT_EQ(std::filesystem::file_size(scratch.folder() / "big.onnx.data"), 4000);
  EXPECT_EQ(first_output(load(scratch.folder() / "big.onnx")), Tensor::list(elements));

  const Buffer bytes = io::read_file(scratch.folder() / "big.onnx");
  EXPECT_THAT(error_of([&] { load_from_memory(bytes); }), HasSubstr("big.onnx.data"));
  EXPECT_THAT(error_of([&] { to_onnx(model, {.largest_file = 2000}); }), HasSubstr("second file"));
}

TEST(Writing, NeitherLeavesOldWeightsNorTakesThoseOfAnotherModel) {
  const Tensor weights = Tensor::list(std::vector<float>(1000, 1));
  const Model other = returning(Tensor::list(std::vector<float>(1000, 2)));
  const Scratch scratch;
  const std::filesystem::path path = scratch.folder() / "big.onnx";
  const std::filesystem::path renamed = scratch.folder() / "renamed.onnx";
  save(returning(weights), path, {.largest_file = 2000});
  std::filesystem::rename(path, renamed);
  EXPECT_THAT(error_of([&] { save(other, path, {.largest_file = 2000}); }), HasSubstr("those of \"renamed.onnx\""));
  EXPECT_EQ(first_output(load(renamed)), weights);

  std::filesystem::rename(renamed, path);
  save(other, path, {.largest_file = 2000});
  save(other, path);
  EXPECT_FALSE(std::filesystem::exists(scratch.folder() / "big.onnx.data"));
}

TEST(Writing, RefusesFaultsAndUnknownExtensions) {
  const Scratch scratch;
  const Model faulty = read_graph("g (float[2] x, float[3] z) => (float[2] y) { y = Add(x, z) }");
  EXPECT_THAT(error_of([&] { save(faulty, scratch.folder() / "a.onnx"); }), HasSubstr("(Add)"));
  EXPECT_THAT(error_of([&] { save(faulty.graph, scratch.folder() / "a.onnx"); }), HasSubstr("rejected node"));
  EXPECT_THAT(error_of([&] { save(returning(Tensor()), scratch.folder() / "a.txt"); }), HasSubstr(".onnxtxt"));
  EXPECT_TRUE(std::filesystem::is_empty(scratch.folder()));
}

TEST(TestData, KeepsSequencesOfMapsAndEmptyOptionals) {
  const Type maps = Type::sequence(Type::map(ElementType::string, type("float32[]")));
  const Map map{.keys = Tensor::of_strings({2}, {"a", "b"}), .values = floats({2}, {1, 2})};
  const Data copy = decode_test_data(encode_test_data(Data(Data::Sequence{Data(map)}), maps, "y"), maps, "y.pb");
  EXPECT_EQ(copy.sequence().at(0).map().keys, map.keys);
  EXPECT_EQ(copy.sequence().at(0).map().values, map.values);

  const Type optional = type("optional<float32[2]>");
  EXPECT_TRUE(decode_test_data(encode_test_data({}, optional, "y"), optional, "y.pb").is_nothing());
}

TEST(TestData, SaysWhenAFileIsAnotherMessage) {
  const std::string tensor = encode_test_data(floats({2}, {1, 2}), {}, "x");
  EXPECT_THAT(error_of([&] { decode_test_data(tensor, type("sequence<float32[2]>"), "x.pb"); }),
              HasSubstr("\"x.pb\" is no onnx.SequenceProto"));
  EXPECT_THAT(error_of([&] { decode_test_data("", {}, "x.pb"); }), HasSubstr("empty"));
}

}  // namespace
}  // namespace nir::test
