#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <nir/data_file.hpp>
#include <nir/evaluator.hpp>
#include <nir/runtime.hpp>

#include "src/cli/command.hpp"
#include "src/cli/console.hpp"
#include "src/cli/options/inputs.hpp"
#include "src/cli/options/layers.hpp"
#include "src/cli/options/outputs.hpp"
#include "src/cli/options/search.hpp"
#include "src/cli/options/shapes.hpp"
#include "src/report/results.hpp"

namespace nir::cli {
namespace {

std::vector<double> time_runs(Evaluator& evaluator, const std::vector<Data>& inputs, std::int64_t count) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> milliseconds;
  for (std::int64_t run = 0; run < count; ++run) {
    const Clock::time_point start = Clock::now();
    evaluator.run(inputs);
    milliseconds.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  }
  return milliseconds;
}

class Run final : public Command {
 public:
  Usage usage() override {
    return {.name = "run",
            .purpose = "Evaluate a model",
            .options = shapes_.after(layers_.after({
                {.synopsis = "MODEL",
                 .target = &path_,
                 .help = "An ONNX, TFLite or TOSA file, which may be gzipped",
                 .required = true},
                {"--input NAME=FILE", &inputs_.files, "Read an input from a .npy or .pb file"},
                {"--inputs DIR", &inputs_.folder, "Read input_0.pb, input_1.pb, ... from this folder"},
                {"--random SEED", &inputs_.seed, "Make up the inputs that are not given"},
                {"--output NAME", &output_names_, "Return this value of the graph instead of its outputs"},
                {"--outputs DIR", &outputs_.folder, "Write output_0.pb, output_1.pb, ... to this folder"},
                {.synopsis = "--format",
                 .target = &outputs_.format,
                 .help = "The format of those files",
                 .choices = {"pb", "npy"}},
                {.synopsis = "--precision",
                 .target = &precision_,
                 .help = "float64 computes in doubles, and shows how far the model's own types stray",
                 .choices = {"float32", "float64"}},
                runtime_option(runtime_, "Compute what this runtime does (default: reference)"),
                {.synopsis = "--repeat N", .target = &repeat_, .help = "Time N runs, after a warm-up", .minimum = 1},
                shapes_.signature_option(),
            })),
            .examples = {"nir run model.onnx --input x=image.npy",
                         "nir run model.onnx --inputs test_data_set_0 --outputs results",
                         "nir run model.onnx --random 1 --precision float64",
                         "nir run model.onnx --random 1 --profile --sort time"}};
  }

  Exit execute() override {
    if (!outputs_.format.empty() && outputs_.folder.empty()) reject_usage("--format needs --outputs DIR");
    if (layers_.is_wanted() && !output_names_.empty()) {
      reject_usage("--profile times the whole model, so it takes no --output");
    }
    const Model model = read_model();
    const Graph graph = as_run_by(model.graph, runtime_named(runtime_).value_or(Runtime::reference));
    const std::vector<Output> wanted = wanted_values(graph);
    const std::vector<Data> inputs = inputs_.gather(graph, model.metadata.input_defaults);
    const std::vector<std::filesystem::path> paths = outputs_.paths(wanted.size());
    const bool in_doubles = precision_ == "float64";
    const Precision precision = in_doubles ? Precision::float64 : Precision::declared;

    Evaluator evaluator = plan(graph, wanted, precision);
    const std::vector<Data> outputs = evaluator.run(inputs);
    const std::vector<Data> rounded =
        in_doubles ? plan(graph, wanted, Precision::declared).run(inputs) : std::vector<Data>();

    report::Results results{.milliseconds = time_runs(evaluator, inputs, repeat_.value_or(0))};
    std::vector<io::NewFile> files;
    for (std::size_t position = 0; position < wanted.size(); ++position) {
      report::Result& result = results.outputs.emplace_back(wanted[position].name, outputs[position]);
      if (in_doubles) result.rounded = rounded[position];
      if (paths.empty()) continue;
      result.file = paths[position];
      const Type& type = graph.type(wanted[position].value);
      files.push_back({result.file, {Buffer::of(encode_data(result.file, result.data, type, result.name))}});
    }
    std::optional<report::LayerCosts> costs;
    if (layers_.is_wanted()) {
      costs = report::profiled_costs(graph, inputs, repeat_.value_or(1), evaluation(precision), layers_.for_library());
    }
    outputs_.write(files);
    layers_.write(costs);
    if (json) {
      print_json(with_costs(describe(results), costs));
    } else {
      print(summary(results, stdout_style()));
      if (costs) print('\n' + summary(*costs, stdout_style()));
    }
    return Exit::done;
  }

 private:
  // An input with a default value is a weight, unless it is given by name. A folder's files go by position.
  Model read_model() const {
    LoadOptions options = shapes_.load_options();
    options.overridable = [&](const std::string& input) {
      const auto gives_it = [&](const std::string& assignment) { return assignment.starts_with(input + '='); };
      return inputs_.folder.empty() && std::ranges::any_of(inputs_.files, gives_it);
    };
    Model model = load(path_, options);
    tell(model.diagnostics);
    return model;
  }

  std::vector<Output> wanted_values(const Graph& graph) const {
    if (output_names_.empty()) return {graph.outputs().begin(), graph.outputs().end()};
    std::vector<Output> wanted;
    for (const std::string& name : output_names_) {
      const std::optional<ValueId> value = graph.find(name);
      if (!value) reject_usage(fmt::format("the model has no value \"{}\"; `nir-inspect --nodes` lists them", name));
      wanted.push_back({.name = name, .value = *value});
    }
    return wanted;
  }

  EvaluatorOptions evaluation(Precision precision) const {
    return {.precision = precision, .seed = static_cast<std::uint64_t>(inputs_.seed.value_or(0)), .threads = threads};
  }

  Evaluator plan(const Graph& graph, const std::vector<Output>& wanted, Precision precision) const {
    EvaluatorOptions options = evaluation(precision);
    for (const Output& output : wanted) options.results.push_back(output.value);
    return Evaluator(graph, std::move(options));
  }

  std::string path_;
  InputOptions inputs_;
  std::vector<std::string> output_names_;
  OutputOptions outputs_;
  std::string precision_;
  std::string runtime_;
  std::optional<std::int64_t> repeat_;
  LayerOptions layers_{"--profile", "Also show a table of each node's time and cost", /*has_times=*/true};
  ShapeOptions shapes_;
};

}  // namespace

std::unique_ptr<Command> run_command() { return std::make_unique<Run>(); }

}  // namespace nir::cli
