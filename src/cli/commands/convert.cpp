#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <fmt/format.h>
#include <nir/load.hpp>
#include <nir/save.hpp>

#include "src/cli/command.hpp"
#include "src/cli/console.hpp"
#include "src/cli/shape_options.hpp"

namespace nir::cli {
namespace {

class Convert final : public Command {
 public:
  Usage usage() override {
    return {.name = "convert",
            .purpose = "Write a model in another format or opset",
            .options = shapes_.after({
                {.synopsis = "IN", .target = &source_, .help = "The model to read", .required = true},
                {.synopsis = "OUT", .target = &target_, .help = "A file named *.onnx or *.onnxtxt", .required = true},
                {"--opset N", &options_.opset, "The opset to write (default: the model's own, where it will do)"},
            }),
            .examples = {"nir convert model.onnx model.onnxtxt", "nir convert old.onnx new.onnx --opset 21 --dim N=1"}};
  }

  Exit execute() override {
    // Unknown operators are written as they came, and `save` refuses any fault.
    const Model model = load(source_, {.shapes = shapes_.choices(), .keep_faulty = true});
    const std::int64_t opset = save(model, target_, options_);
    tell(model.diagnostics);
    if (const auto before = model.metadata.opsets.find("");
        !options_.opset && before != model.metadata.opsets.end() && before->second != opset) {
      tell(Severity::note, fmt::format("written with opset {} in place of {}", opset, before->second));
    }
    if (json) print_json(report::Json::Object{{"path", target_}, {"opset", opset}});
    return Exit::done;
  }

 private:
  std::string source_;
  std::string target_;
  SaveOptions options_;
  ShapeOptions shapes_;
};

}  // namespace

std::unique_ptr<Command> convert_command() { return std::make_unique<Convert>(); }

}  // namespace nir::cli
