#include <algorithm>
#include <array>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/support.hpp>

#include "src/cli/command.hpp"
#include "src/cli/console.hpp"

namespace nir::cli {
namespace {

using Lines = std::vector<std::string>;

// The standard defines these by functions that proofs do not go through, and lacks the last.
constexpr auto unbounded_functions =
    std::to_array<std::string_view>({"Bernoulli", "BlackmanWindow", "HammingWindow", "HannWindow", "LinearAttention",
                                     "SequenceMap", "SimplifiedLayerNormalization"});

// An operator without types claims all that it exists for. A test holds each claim against the verifier.
std::string_view covered_types(std::string_view op) {
  constexpr auto without_rounding = std::to_array<std::string_view>({"GRU", "LSTM", "RNN", "ReduceProd"});
  constexpr auto without_codes =
      std::to_array<std::string_view>({"Abs", "Div", "Einsum", "Neg", "Resize", "Shrink", "Sign"});
  constexpr auto without_unsigned = std::to_array<std::string_view>({"Add", "Mul", "Sub"});
  if (std::ranges::contains(without_rounding, op)) return " real";
  if (std::ranges::contains(without_codes, op)) return " real float32";
  return std::ranges::contains(without_unsigned, op) ? " real float32 int8" : "";
}

Lines verifiable_operators() {
  Lines lines;
  for (const KnownOperator& known : known_operators()) {
    if (!known.domain.empty() || verifiable(known) == Verifiable::no) continue;
    if (known.is_function && std::ranges::contains(unbounded_functions, known.name)) continue;
    lines.push_back(fmt::format("{}{}", known.name, covered_types(known.name)));
  }
  return lines;
}

/// A question that the VNN-LIB standard puts to every verifier.
struct Capability {
  std::string_view flag;
  std::string_view help;
  Lines (*answer)();
};

constexpr auto capabilities = std::to_array<Capability>({
    {"--onnx-opset-versions", "The lowest and the highest opset",
     [] { return Lines{"1", std::to_string(newest_onnx_opset())}; }},
    {"--onnx-element-types", "The types that proofs cover", [] { return Lines{"real", "float32", "int8", "uint8"}; }},
    {"--onnx-operators", "The operators that proofs go through, with their types if not all", verifiable_operators},
    {"--vnnlib-versions", "The lowest and the highest version", [] { return Lines{"1.0", "2.0"}; }},
    {"--hidden-node-theories", "Whether a query may name hidden values", [] { return Lines{"NH", "H"}; }},
    {"--multiple-input-output-theories", "Whether a network may have several", [] { return Lines{"SIO", "MIO"}; }},
    {"--multiple-network-theories", "Whether a query may have several",
     [] { return Lines{"SNET", "MENET", "MINET", "MNET"}; }},
    {"--multiple-node-comparison-theories", "Whether a comparison may mix tensors", [] { return Lines{"SNC", "MNC"}; }},
    {"--arithmetic-complexity-theories", "What a term may be", [] { return Lines{"BND", "OUTC", "LIN", "POLY"}; }},
    {"--optimised-disjunctive-reasoning", "Whether \"or\" is kept from being multiplied out",
     [] { return Lines{"false"}; }},
    {"--serialise-assignments", "Whether `verify` has this option", [] { return Lines{"true"}; }},
});

class Supports final : public Command {
 public:
  Usage usage() override {
    Usage usage{.name = "supports",
                .purpose = "Say what the verifier supports, in the terms of the VNN-LIB standard",
                .examples = {"nir supports --onnx-element-types", "nir supports --json"}};
    for (const auto& [capability, asked] : std::views::zip(capabilities, asked_)) {
      usage.options.push_back({capability.flag, &asked, capability.help});
    }
    return usage;
  }

  Exit execute() override {
    const auto count = std::ranges::count(asked_, true);
    report::Json::Object answers{{"version", 1}};
    for (const auto& [capability, asked] : std::views::zip(capabilities, asked_)) {
      if (!asked && count > 0) continue;
      const Lines lines = capability.answer();
      if (json) {
        answers.emplace_back(capability.flag.substr(2), lines);
      } else if (count == 1) {
        print(fmt::format("{}\n", fmt::join(lines, "\n")));
      } else {
        const bool has_phrases = std::ranges::any_of(lines, [](const std::string& line) { return line.contains(' '); });
        const std::string_view separator = has_phrases ? ", " : " ";
        print(fmt::format("{}: {}\n", capability.flag.substr(2), fmt::join(lines, separator)));
      }
    }
    if (json) print_json(answers);
    return Exit::done;
  }

 private:
  std::array<bool, capabilities.size()> asked_{};
};

}  // namespace

std::unique_ptr<Command> supports_command() { return std::make_unique<Supports>(); }

}  // namespace nir::cli
