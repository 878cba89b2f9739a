#include "examples/brainfuck/compiler.hpp"

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include <nir/expressions.hpp>
#include <nir/ops/indexing.hpp>
#include <nir/ops/movement.hpp>

namespace brainfuck {
namespace {

using nir::ElementType;
using nir::Tensor;
using nir::Value;
using nir::Values;

constexpr std::int64_t tape_length = 30'000;
constexpr int cell_values = 256;

// The machine between two instructions. Each `[...]` is a Loop that carries it.
struct Machine {
  Value tape;    // int32[tape_length]
  Value head;    // int64[1]
  Value unread;  // int32[?]
  Value output;  // int32[?]

  static Machine of(const Values& state) { return {state[0], state[1], state[2], state[3]}; }
  Values state() const { return {tape, head, unread, output}; }

  Value cell() const { return gather(tape, head); }
  void store(Value byte) { tape = nir::node(nir::op::ScatterElements{}, {tape, head, byte}); }

  Value read() {
    const Value padded = nir::concat({unread, Tensor::list<std::int32_t>({0})});
    const auto index = [](std::int64_t position) { return Tensor::list<std::int64_t>({position}); };
    unread = nir::node(nir::op::Slice{}, {unread, index(1), index(INT64_MAX)});
    return gather(padded, index(0));
  }
};

[[noreturn]] void reject(std::string_view program, std::size_t position, const std::string& problem) {
  const std::string_view before = program.substr(0, position);
  const std::size_t column = position - (before.rfind('\n') + 1) + 1;
  throw std::invalid_argument("line " + std::to_string(std::ranges::count(before, '\n') + 1) + ", column " +
                              std::to_string(column) + ": " + problem);
}

// For the position of each `[`, that of its `]`.
std::vector<std::size_t> match_brackets(std::string_view program) {
  std::vector<std::size_t> partner(program.size());
  std::vector<std::size_t> open;
  for (std::size_t position = 0; position < program.size(); ++position) {
    if (program[position] == '[') open.push_back(position);
    if (program[position] != ']') continue;
    if (open.empty()) reject(program, position, "this ']' closes nothing");
    partner[open.back()] = position;
    open.pop_back();
  }
  if (!open.empty()) reject(program, open.back(), "this '[' is never closed");
  return partner;
}

class Compiler {
 public:
  explicit Compiler(std::string_view program) : program_(program), partner_(match_brackets(program)) {}

  Machine run(Machine machine, std::size_t position, std::size_t end) const {
    while (position < end) {
      const char instruction = program_[position];
      if (instruction == '+' || instruction == '-') {
        machine.store((machine.cell() + net_count("+-", position) % cell_values) % cell_values);
      } else if (instruction == '>' || instruction == '<') {
        machine.head = (machine.head + net_count("><", position)) % tape_length;
      } else if (instruction == '[') {
        machine = loop(machine, position + 1, partner_[position]);
        position = partner_[position] + 1;
      } else {
        if (instruction == '.') machine.output = nir::concat({machine.output, machine.cell()});
        if (instruction == ',') machine.store(machine.read());
        ++position;  // any other character is a comment
      }
    }
    return machine;
  }

 private:
  Machine loop(const Machine& machine, std::size_t begin, std::size_t end) const {
    return Machine::of(while_loop(
        machine.state(), [](const Values& state) { return not_equal(Machine::of(state).cell(), 0); },
        [&](const Values& state) { return run(Machine::of(state), begin, end).state(); }));
  }

  // Steps over a run of two opposite instructions, which together take one node.
  std::int64_t net_count(std::string_view opposites, std::size_t& position) const {
    std::int64_t count = 0;
    for (; position < program_.size() && opposites.contains(program_[position]); ++position) {
      count += program_[position] == opposites.front() ? 1 : -1;
    }
    return count;
  }

  std::string_view program_;
  std::vector<std::size_t> partner_;
};

}  // namespace

nir::Graph compile(std::string_view program) {
  nir::Builder builder;
  const Value input = builder.input("input", nir::Type::tensor(ElementType::uint8, nir::Dims{nir::Dim::symbol("N")}));
  const Value zero = builder.constant(Tensor::scalar<std::int32_t>(0));
  const Machine start{
      .tape = named(nir::node(nir::op::Expand{}, {zero, Tensor::list<std::int64_t>({tape_length})}), "tape"),
      .head = builder.constant(Tensor::zeros(ElementType::int64, {1}), "head"),
      .unread = named(cast(input, ElementType::int32), "unread"),
      .output = builder.constant(Tensor::zeros(ElementType::int32, {0}), "nothing")};
  builder.output("output", cast(Compiler(program).run(start, 0, program.size()).output, ElementType::uint8));
  return builder.finish();
}

}  // namespace brainfuck
