#include <algorithm>
#include <functional>
#include <queue>
#include <unordered_map>
#include <utility>

#include <tosa_generated.h>

#include "nir/fault.hpp"
#include "src/dialect/file.hpp"
#include "src/tosa/tosa.hpp"

namespace nir::tosa {
namespace {

using dialect::Operation;
using dialect::StoredTensor;

// Writers round a tensor's bytes up to a multiple of 8.
constexpr std::size_t most_padding = 7;

// Before anything else, since the layout of the rest depends on it.
std::string checked_version(const dialect::File& file, const std::string& title) {
  const stored::Version* version = file.root<stored::AnyGraph>().version();
  if (version == nullptr) throw file.damaged("it states no version");
  const std::string number = fmt::format("{}.{}.{}", version->_major(), version->_minor(), version->_patch());
  if (version->_major() == 1) return number;
  throw Error(
      Failure::unsupported, "unsupported-version",
      fmt::format("{} is TOSA {}, and nir reads TOSA 1, whose layout and operator numbers differ", title, number));
}

// A block lists its operators in any order. Those in a cycle come last, and are found to read what is not defined.
void sort_by_dependence(dialect::Program& program) {
  const std::size_t count = program.operations.size();
  std::vector<std::optional<std::size_t>> producers(program.tensors.size());
  for (std::size_t i = count; i-- > 0;) {
    for (const std::size_t result : program.operations[i].results) producers[result] = i;
  }
  std::vector<std::vector<std::size_t>> readers(count);
  std::vector<std::size_t> waiting(count);
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (std::size_t i = 0; i < count; ++i) {
    for (const dialect::TensorIndex operand : program.operations[i].operands) {
      if (!producers[*operand]) continue;
      readers[*producers[*operand]].push_back(i);
      ++waiting[i];
    }
    if (waiting[i] == 0) ready.push(i);
  }
  std::vector<Operation> sorted;
  while (!ready.empty()) {
    const std::size_t next = ready.top();
    ready.pop();
    sorted.push_back(std::move(program.operations[next]));
    for (const std::size_t reader : readers[next]) {
      if (--waiting[reader] == 0) ready.push(reader);
    }
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (waiting[i] > 0) sorted.push_back(std::move(program.operations[i]));
  }
  program.operations = std::move(sorted);
}

class Parser {
 public:
  Parser(const Buffer& bytes, const std::string& title) : file_(bytes, title, operators()) {
    program_.metadata = {.format = "TOSA " + checked_version(file_, title), .graph_name = "main"};
  }

  dialect::Program parse() {
    const stored::TosaBasicBlock& block = main_block();
    for (const stored::TosaTensor* tensor : file_.list(block.tensors())) declare(*tensor, &Parser::read_tensor);
    for (const stored::TosaShape* shape : file_.list(block.shapes())) declare(*shape, &Parser::read_shape);
    for (const flatbuffers::String* name : file_.list(block.inputs())) program_.inputs.push_back(index_of(name));
    for (const flatbuffers::String* name : file_.list(block.outputs())) program_.outputs.push_back(index_of(name));
    for (const stored::TosaOperator* op : file_.list(block.operators())) {
      // Their results have the data.
      if (op->op() != stored::Op::CONST && op->op() != stored::Op::CONST_SHAPE) read_operator(*op);
    }
    sort_by_dependence(program_);
    program_.make_names_unique();
    dialect::name_open_dimensions(program_);
    return std::move(program_);
  }

 private:
  const stored::TosaBasicBlock& main_block() {
    for (const stored::TosaRegion* region : file_.list(file_.root<stored::TosaGraph>().regions())) {
      for (const stored::TosaBasicBlock* block : file_.list(region->blocks())) {
        if (file_.text(block->name()) == "main") return *block;
      }
    }
    throw file_.damaged("it has no block called \"main\"");
  }

  template <class Stored>
  void declare(const Stored& from, void (Parser::*read)(const Stored&, StoredTensor&)) {
    file_.charge(sizeof(StoredTensor));
    StoredTensor tensor{.name = file_.text(from.name())};
    if (!indices_.emplace(tensor.name, program_.tensors.size()).second) {
      throw Error(Failure::invalid, "duplicate-value", fmt::format("two tensors are called \"{}\"", tensor.name));
    }
    try {
      (this->*read)(from, tensor);
    } catch (const Error& error) {
      tensor.fault = dialect::of_tensor(error, tensor.name);
    }
    program_.tensors.push_back(std::move(tensor));
  }

  void read_tensor(const stored::TosaTensor& from, StoredTensor& tensor) {
    tensor.type = Type::tensor(file_.element_type("DType", std::to_underlying(from.type())));
    if (!from.is_unranked()) tensor.type.shape = dialect::declared_dims(file_.list(from.shape()));
    require(!from.variable(), Fault::unsupported, "it keeps its value from one run to the next");
    const std::span<const std::byte> data = file_.data(from.data(), from.offset(), from.size());
    if (!data.empty()) tensor.data = file_.tensor(tensor.type, data, most_padding);
  }

  void read_shape(const stored::TosaShape& from, StoredTensor& tensor) {
    tensor.type = Type::tensor(ElementType::int64, Dims{from.rank()});
    const std::span<const std::byte> data = file_.data(from.data(), 0, 0);
    if (!data.empty() || from.rank() == 0) tensor.data = file_.tensor(tensor.type, data, most_padding);
  }

  // A name that the block does not declare is a fault wherever it is used.
  std::size_t index_of(const flatbuffers::String* stored_name) {
    const auto [entry, is_new] = indices_.emplace(file_.text(stored_name), program_.tensors.size());
    if (is_new) {
      file_.charge(sizeof(StoredTensor));
      const std::string message = fmt::format("the block declares no tensor \"{}\"", entry->first);
      program_.tensors.push_back({.name = entry->first, .fault = Error(Failure::invalid, "undefined-value", message)});
    }
    return entry->second;
  }

  void read_operator(const stored::TosaOperator& from) {
    file_.charge(sizeof(Operation));
    const std::uint32_t code = std::to_underlying(from.op());
    const std::optional<std::string_view> name = operators().schema.name_of("Op", code);
    Operation operation{.name = name ? std::string(*name) : fmt::format("OP_{}", code)};
    operation.row = operators().find(operation.name);
    if (const stored::CustomAttribute* custom = from.attribute_as_CustomAttribute(); custom && name == "CUSTOM") {
      operation.name = fmt::format("{}.{}", file_.text(custom->domain_name()), file_.text(custom->operator_name()));
    }
    for (const flatbuffers::String* operand : file_.list(from.inputs())) {
      operation.operands.emplace_back(index_of(operand));
    }
    for (const flatbuffers::String* result : file_.list(from.outputs())) operation.results.push_back(index_of(result));
    try {
      if (operation.row != nullptr) {
        operation.options =
            file_.options(*operation.row, "Attribute", std::to_underlying(from.attribute_type()), from.attribute());
      }
    } catch (const Error& error) {
      operation.fault = error;
    }
    program_.operations.push_back(std::move(operation));
  }

  dialect::File file_;
  dialect::Program program_{.dialect = &operators()};
  std::unordered_map<std::string, std::size_t> indices_;
};

}  // namespace

dialect::Program parse(const Buffer& bytes, const std::string& title) { return Parser(bytes, title).parse(); }

}  // namespace nir::tosa
