#include "src/tflite/subgraphs.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include <boost/scope/defer.hpp>
#include <tflite_generated.h>

#include "nir/fault.hpp"
#include "src/tflite/tensors.hpp"
#include "src/tflite/tflite.hpp"

namespace nir::tflite {
namespace {

using dialect::Operation;

// A loop's subgraphs are typed several times, and so are those within them each time.
constexpr std::size_t deepest_subgraph = 8;

constexpr auto accelerator_operators =
    std::to_array<std::string_view>({"edgetpu-custom-op", "ethos-u", "NeutronGraph", "DISPATCH_OP"});

// The operands that an operator overwrites.
Extents state_operands(std::string_view name) {
  if (name == "SVDF") return {4};
  return name == "LSTM" || name == "UNIDIRECTIONAL_SEQUENCE_LSTM" ? Extents{18, 19} : Extents{};
}

template <class Options>
const Options& options_of(const stored::Operator& from) {
  const auto* options = from.builtin_options_as<Options>();
  require(options != nullptr, Fault::attribute, "it lacks its options");
  return *options;
}

void expect_outermost(bool is_nested) {
  require(!is_nested, Fault::unsupported, "nir cannot write a variable within a branch or a loop");
}

}  // namespace

void SubgraphReader::read_outermost(std::int64_t subgraph) {
  dialect::Block block = read_block(subgraph, false);
  program_.inputs = std::move(block.inputs);
  program_.operations = std::move(block.operations);
  program_.outputs = std::move(block.outputs);
}

dialect::Block SubgraphReader::read_block(std::int64_t subgraph, bool is_nested) {
  const std::size_t count = model_.subgraphs()->size();
  if (subgraph < 0 || std::cmp_greater_equal(subgraph, count)) throw bad_index("subgraph", subgraph, count);
  require(!std::ranges::contains(open_, subgraph), Fault::unsupported, "subgraph {} runs itself", subgraph);
  require(open_.size() < deepest_subgraph, Fault::limit, "subgraphs are nested past the limit of {}", deepest_subgraph);
  open_.push_back(subgraph);
  read_.insert(subgraph);
  const boost::scope::defer_guard close([this] { open_.pop_back(); });

  const stored::SubGraph& graph = *model_.subgraphs()->Get(subgraph);
  Frame frame{.block = {.first_tensor = program_.tensors.size()}, .is_nested = is_nested};
  dialect::Block& block = frame.block;
  for (const stored::Tensor* tensor : file_.list(graph.tensors())) {
    program_.tensors.push_back(read_tensor(file_, model_, *tensor));
  }
  block.end_tensor = program_.tensors.size();
  const auto at_the_edge = [&](std::int32_t index) {
    const std::size_t tensor = used(index, frame);
    require(!program_.tensors[tensor].is_variable, Fault::unsupported,
            "the variable \"{}\" is also an input or an output", program_.tensors[tensor].name);
    return tensor;
  };
  for (const std::int32_t input : file_.list(graph.inputs())) block.inputs.push_back(at_the_edge(input));
  for (const std::int32_t output : file_.list(graph.outputs())) block.outputs.push_back(at_the_edge(output));
  for (const stored::Operator* op : file_.list(graph.operators())) read_operator(*op, frame);
  // The shape of a result is only a hint, and an empty one is none.
  for (const Operation& operation : block.operations) {
    for (const std::size_t result : operation.results) {
      Shape& shape = program_.tensors[result].type.shape;
      if (shape && shape->empty()) shape.reset();
    }
  }
  return std::move(frame.block);
}

void SubgraphReader::read_operator(const stored::Operator& from, Frame& frame) {
  file_.charge(sizeof(Operation));
  Operation operation{.name = "?"};
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      if (!operation.fault) operation.fault = error;
    }
  };
  bool is_builtin = false;
  attempt([&] { is_builtin = identify(from.opcode_index(), operation); });
  for (const std::int32_t result : file_.list(from.outputs())) {
    attempt([&] { operation.results.push_back(used(result, frame)); });
  }
  for (const std::int32_t operand : file_.list(from.inputs())) {
    attempt([&] { operation.operands.push_back(operand == -1 ? dialect::TensorIndex() : used(operand, frame)); });
  }
  bool needs_no_node = false;
  if (is_builtin && !operation.fault) attempt([&] { needs_no_node = resolve(from, frame, operation); });
  if (needs_no_node) {
    ++program_.other_operators[operation.name];
    return;
  }
  // What these lack is the fault that is already noted.
  if (operation.fault) {
    std::erase_if(operation.operands, [&](dialect::TensorIndex index) {
      return index && (program_.tensors[*index].is_variable || frame.handles.contains(*index));
    });
  }
  frame.block.operations.push_back(std::move(operation));
}

// Each use copies the tensor's name and scales.
std::size_t SubgraphReader::used(std::int32_t index, const Frame& frame) {
  const std::size_t count = frame.block.end_tensor - frame.block.first_tensor;
  if (index < 0 || std::cmp_greater_equal(index, count)) throw bad_index("tensor", index, count);
  const dialect::StoredTensor& tensor = program_.tensors[frame.block.first_tensor + index];
  file_.charge(tensor.name.size() + (tensor.quantization.scales.size() * sizeof(std::int64_t)));
  return frame.block.first_tensor + index;
}

bool SubgraphReader::identify(std::uint32_t index, Operation& operation) {
  const std::size_t count = model_.operator_codes() ? model_.operator_codes()->size() : 0;
  if (index >= count) throw bad_index("operator code", index, count);
  const stored::OperatorCode& code = *model_.operator_codes()->Get(index);
  const std::int32_t number =
      std::max<std::int32_t>(code.deprecated_builtin_code(), std::to_underlying(code.builtin_code()));
  const std::optional<std::string_view> name = operators().schema.name_of("BuiltinOperator", number);
  operation.version = code.version();
  if (name != "CUSTOM") {
    operation.name = name ? std::string(*name) : fmt::format("BUILTIN_{}", number);
    operation.row = operators().find(operation.name);
    return true;
  }
  operation.name = file_.text(code.custom_code());
  if (std::ranges::contains(accelerator_operators, operation.name) &&
      !std::ranges::contains(program_.warnings, "compiled-model", &Diagnostic::code)) {
    program_.warnings.push_back(
        {.severity = Severity::warning,
         .code = "compiled-model",
         .message = fmt::format("its {} holds code for an accelerator; give nir the model that was compiled",
                                operation.name)});
  }
  return false;
}

bool SubgraphReader::resolve(const stored::Operator& from, Frame& frame, Operation& operation) {
  const std::string& name = operation.name;
  if (name == "CALL_ONCE") {
    call_once(options_of<stored::CallOnceOptions>(from).init_subgraph_index(), frame);
    return true;
  }
  if (name == "VAR_HANDLE") {
    const auto& options = options_of<stored::VarHandleOptions>(from);
    require(operation.results.size() == 1, Fault::operands, "it must have one result");
    frame.handles[operation.results.front()] = {file_.text(options.container()), file_.text(options.shared_name())};
    return true;
  }
  if (name == "IF") {
    const auto& options = options_of<stored::IfOptions>(from);
    operation.flow = dialect::Flow::branch;
    operation.blocks = {read_block(options.then_subgraph_index(), true),
                        read_block(options.else_subgraph_index(), true)};
  } else if (name == "WHILE") {
    const auto& options = options_of<stored::WhileOptions>(from);
    operation.flow = dialect::Flow::loop;
    operation.blocks = {read_block(options.cond_subgraph_index(), true),
                        read_block(options.body_subgraph_index(), true)};
  } else if (operation.row != nullptr) {
    operation.options = file_.options(*operation.row, "BuiltinOptions", std::to_underlying(from.builtin_options_type()),
                                      from.builtin_options());
    note_intermediates(from, frame, operation);
  } else {
    return false;
  }
  note_sparse_operands(operation);
  add_state_results(frame, operation);
  if (name == "READ_VARIABLE" || name == "ASSIGN_VARIABLE") access_resource(frame, operation);
  return false;
}

void SubgraphReader::call_once(std::int64_t subgraph, const Frame& frame) {
  expect_outermost(frame.is_nested);
  dialect::Program once{.dialect = program_.dialect};
  SubgraphReader reader(file_, model_, once);
  reader.open_ = open_;
  reader.read_outermost(subgraph);
  read_.merge(reader.read_);
  once.make_names_unique();
  variables_.initialize(reader.variables_);
}

// Both become copies: from the variable's latest tensor, or to its next.
void SubgraphReader::access_resource(const Frame& frame, Operation& operation) {
  const bool writes = operation.name == "ASSIGN_VARIABLE";
  const std::vector<dialect::TensorIndex>& operands = operation.operands;
  require(operands.size() == (writes ? 2U : 1U) && operands.front() && operands.back() &&
              operation.results.size() == (writes ? 0U : 1U),
          Fault::operands, "it has {} operands and {} results", operands.size(), operation.results.size());
  const auto handle = frame.handles.find(*operands.front());
  require(handle != frame.handles.end(), Fault::unsupported, "its variable must come from a VAR_HANDLE beside it");
  if (!writes) {
    operation.operands = {variables_.latest(variables_.resource(handle->second, operation.results.front(), false))};
    return;
  }
  expect_outermost(frame.is_nested);
  operation.results = {variables_.renewed(variables_.resource(handle->second, *operands.back(), true))};
  operation.operands.erase(operation.operands.begin());
}

// Variables among the operands are read at their latest tensors, and those that it overwrites become further results.
void SubgraphReader::add_state_results(const Frame& frame, Operation& operation) {
  require(!operation.options.has("kernel_type") || operation.options.text("kernel_type") == "FULL", Fault::unsupported,
          "nir lacks the basic kernel of LSTM");
  const auto is_variable = [&](dialect::TensorIndex index) { return index && program_.tensors[*index].is_variable; };
  require(std::ranges::none_of(operation.results, is_variable), Fault::unsupported, "its result is a variable");
  const std::vector<dialect::TensorIndex> given = operation.operands;
  for (dialect::TensorIndex& operand : operation.operands) {
    if (!is_variable(operand)) continue;
    expect_outermost(frame.is_nested);
    operand = variables_.latest(*operand);
  }
  for (const std::size_t position : state_operands(operation.name)) {
    require(position < given.size() && given[position], Fault::operands, "operand {} is missing", position);
    require(is_variable(given[position]), Fault::unsupported, "operand {} must be a variable tensor", position);
    operation.results.push_back(variables_.renewed(*given[position]));
  }
}

// An LSTM on codes has the scale of its hidden values in the last of five tensors that hold nothing.
void SubgraphReader::note_intermediates(const stored::Operator& from, const Frame& frame, Operation& operation) {
  const auto& intermediates = file_.list(from.intermediates());
  if (!operation.name.ends_with("LSTM") || intermediates.size() != 5) return;
  const dialect::Quantization& hidden = program_.tensors[used(intermediates.Get(4), frame)].quantization;
  if (hidden.scales.size() != 1) return;
  operation.options.entries["hidden_scale"] = hidden.scales.front();
  operation.options.entries["hidden_zero_point"] = hidden.zero_points.front();
}

void SubgraphReader::note_sparse_operands(Operation& operation) const {
  for (const auto& [position, index] : std::views::enumerate(operation.operands)) {
    if (!index || !program_.tensors[*index].is_sparse) continue;
    const bool is_float_matrix =
        operation.name == "FULLY_CONNECTED" && position == 1 && is_float(program_.tensors[*index].type.element);
    require(operation.name == "DENSIFY" || is_float_matrix, Fault::unsupported,
            "operand {} is sparse, which nir takes only in DENSIFY and for the float weights of FULLY_CONNECTED",
            position);
    operation.options.entries[std::string(sparse_option)] = true;
  }
}

}  // namespace nir::tflite
