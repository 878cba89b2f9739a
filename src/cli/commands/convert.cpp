#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <system_error>

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>
#include <nir/load.hpp>
#include <nir/passes.hpp>
#include <nir/save.hpp>

#include "src/cli/command.hpp"
#include "src/cli/console.hpp"
#include "src/cli/options/shapes.hpp"
#include "src/io/read_log.hpp"
#include "src/io/write.hpp"
#include "src/report/describe.hpp"
#include "src/report/simplification.hpp"

namespace nir::cli {
namespace {

std::vector<std::string> names_in(std::string_view list) {
  std::vector<std::string> names;
  for (const auto name : std::views::split(list, ',')) names.emplace_back(std::string_view(name));
  return names;
}

Graph extracted(const Graph& graph, std::string_view range) {
  const std::size_t dots = range.find("..");
  if (dots == std::string_view::npos) {
    reject_usage(fmt::format(R"(--extract takes FROM..TO, such as "a,b..c" or "..c", but is given "{}")", range));
  }
  return extract(graph, names_in(range.substr(0, dots)), names_in(range.substr(dots + 2)));
}

report::Simplification simplified(const Model& model) {
  report::Simplification result = report::simplify_and_check(model);
  if (result.agreement.samples == 0) {
    tell(Severity::warning,
         "the simplified model could not be compared with the original: " + result.agreement.obstacle);
  }
  return result;
}

class Convert final : public Command {
 public:
  Usage usage() override {
    return {
        .name = "convert",
        .purpose = "Write a model in another format or opset",
        .options = shapes_.after({
            {.synopsis = "IN", .target = &source_, .help = "The model to read", .required = true},
            {.synopsis = "OUT",
             .target = &target_,
             .help = "A file named *.onnx, *.onnxtxt, *.tflite or *.mlir",
             .required = true},
            {"--opset N", &options_.opset, "The ONNX opset to write (default: the model's own, where it will do)"},
            {"--simplify", &simplify_, "Fold constants, drop what does nothing and fuse layers, then check the result"},
            {"--extract FROM..TO", &extract_, "Keep the part between two lists of value names; either may be empty"},
            shapes_.signature_option(),
        }),
        .examples = {"nir convert model.onnx model.onnxtxt", "nir convert old.onnx new.onnx --opset 21 --dim N=1",
                     "nir convert model.onnx small.onnx --simplify", "nir convert model.tflite model.mlir",
                     "nir convert model.onnx features.onnx --extract ..pool,logits"}};
  }

  Exit execute() override {
    const bool writes_onnx = is_onnx(format_for(target_));
    io::require_writable(target_);
    std::vector<Diagnostic> warnings;
    options_.on_warning = [&](const Diagnostic& warning) {
      if (is_in_place()) refuse_in_place(to_string(warning));
      warnings.push_back(warning);
    };
    // Unknown operators are written as they came.
    LoadOptions loading = shapes_.load_options(/*keep_faulty=*/true);
    // A rewritten graph has the default values of its inputs built in. They might not fit the shapes that are chosen.
    const bool is_rewritten = !writes_onnx || simplify_ || !extract_.empty() || !loading.shapes.empty();
    if (!is_rewritten) loading.overridable = [](const std::string&) { return true; };
    Model model = load(source_, loading);
    if (model.failure == Failure::invalid) throw Error(Failure::invalid, model.diagnostics);
    if (is_in_place()) allow_in_place(model, loading);
    io::require_writable(target_);  // Now that the files of weights are known too.
    if (!extract_.empty()) model.graph = extracted(model.graph, extract_);
    if (writes_onnx) model = in_onnx_operators(std::move(model), options_);
    std::optional<report::Simplification> simplification;
    if (simplify_) {
      simplification = simplified(model);
      model.graph = simplification->after;
    }
    const std::int64_t opset = save(model, target_, options_);
    tell(model.diagnostics);
    tell(warnings);
    if (const auto before = model.metadata.opsets.find("");
        writes_onnx && !options_.opset && before != model.metadata.opsets.end() && before->second != opset) {
      tell(Severity::note, fmt::format("written with opset {} in place of {}", opset, before->second));
    }
    if (json) {
      const report::Json changes = simplification ? describe(*simplification) : report::Json();
      print_json(report::Json::Object{{"version", 1},
                                      {"path", target_},
                                      {"opset", writes_onnx ? report::Json(opset) : report::Json()},
                                      {"simplified", changes},
                                      {"warnings", report::describe(warnings)}});
    } else if (simplification) {
      print(summary(*simplification, stdout_style()));
    }
    return Exit::done;
  }

 private:
  bool is_in_place() const {
    std::error_code missing;
    return std::filesystem::equivalent(source_, target_, missing);
  }

  [[noreturn]] static void refuse_in_place(std::string_view cause) {
    reject_usage(fmt::format("{}, so OUT must be another file than IN", cause));
  }

  // Only the same model may take the place of its file.
  void allow_in_place(const Model& model, const LoadOptions& loading) const {
    if (!extract_.empty()) refuse_in_place("--extract keeps only a part of the model");
    if (simplify_) refuse_in_place("--simplify changes the model");
    if (options_.opset) refuse_in_place("--opset changes the model");
    if (!loading.shapes.empty()) refuse_in_place("--dim and --shape narrow the model");
    if (model.metadata.format != "ONNX") {
      refuse_in_place(fmt::format("nir does not keep all that a {} file can hold", model.metadata.format));
    }
    if (!is_onnx(format_for(target_)) || !boost::iequals(std::filesystem::path(source_).extension().native(),
                                                         std::filesystem::path(target_).extension().native())) {
      refuse_in_place("the format would change");
    }
    io::ReadLog::current()->allow_replacing(target_);
    io::ReadLog::current()->allow_replacing(target_ + ".data");
  }

  std::string source_;
  std::string target_;
  std::string extract_;
  bool simplify_ = false;
  SaveOptions options_;
  ShapeOptions shapes_;
};

}  // namespace

std::unique_ptr<Command> convert_command() { return std::make_unique<Convert>(); }

}  // namespace nir::cli
