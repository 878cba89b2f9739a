#include <memory>
#include <string>

#include <nir/load.hpp>

#include "src/cli/command.hpp"
#include "src/cli/console.hpp"
#include "src/report/changes.hpp"

namespace nir::cli {
namespace {

class DiffModels final : public Command {
 public:
  Usage usage() override {
    return {.name = "diff",
            .purpose = "Show what changed between two models; exit with 1 if it affects results",
            .options =
                {
                    {.synopsis = "A", .target = &first_path_, .help = "The model as it was", .required = true},
                    {.synopsis = "B", .target = &second_path_, .help = "The model as it is now", .required = true},
                    {"--markdown", &markdown_, "Print a comment for a pull request"},
                    {"--html FILE", &html_, "Draw both in one graph, as a self-contained page"},
                },
            .examples = {"nir diff old.onnx new.onnx", "nir diff old.onnx new.onnx --markdown --html changes.html"}};
  }

  Exit execute() override {
    if (json && markdown_) reject_usage("give --json or --markdown, not both");
    const LoadOptions options{.keep_faulty = true, .map_files = true};
    const report::Changes changes{.first_path = first_path_,
                                  .second_path = second_path_,
                                  .first = load(first_path_, options),
                                  .second = load(second_path_, options)};
    tell(changes.diff.warnings);
    deliver(text_of(changes), {{html_, [&] { return page_of(changes); }}});
    return changes.diff.affects_results() ? Exit::failed : Exit::done;
  }

 private:
  std::string text_of(const report::Changes& changes) const {
    if (json) return to_string(describe(changes)) + '\n';
    return markdown_ ? to_markdown(changes) : summary(changes, stdout_style());
  }

  std::string first_path_;
  std::string second_path_;
  bool markdown_ = false;
  OutputFile html_ = OutputFile::html();
};

}  // namespace

std::unique_ptr<Command> diff_command() { return std::make_unique<DiffModels>(); }

}  // namespace nir::cli
