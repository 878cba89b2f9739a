#include "src/cli/parser.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <map>
#include <set>
#include <thread>
#include <type_traits>
#include <utility>

#include <CLI/CLI.hpp>
#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/diagnostic.hpp>
#include <nir/sources.hpp>

#include "src/cli/console.hpp"
#include "src/io/write.hpp"

namespace nir::cli {
namespace {

// Puts the text of one occurrence of an option into its target.
struct Store {
  const Option& option;
  const std::string& text;

  void operator()(bool* /*flag*/) const {}  // A flag has no text.
  void operator()(std::string* target) const { *target = text; }
  void operator()(std::vector<std::string>* target) const { target->push_back(text); }
  void operator()(OutputFile* target) const { target->path = text; }

  void operator()(MemorySize* target) const {
    const std::map<std::string, double> units{{"", 0x1p20},  {"m", 0x1p20},  {"mb", 0x1p20}, {"mib", 0x1p20},
                                              {"g", 0x1p30}, {"gb", 0x1p30}, {"gib", 0x1p30}};
    double number = 0;
    const char* rest = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
    const auto unit = units.find(boost::to_lower_copy(std::string(rest)));
    const double bytes = unit != units.end() && std::isfinite(number) ? number * unit->second : 0;
    if (bytes < 0x1p20 || bytes > 0x1p44) {
      reject_usage(
          fmt::format("{} takes a size from 1M to 16384G, such as 512M or 4G, not \"{}\"", option.name(), text));
    }
    target->bytes = static_cast<std::int64_t>(bytes);
  }

  // Not by CLI11, for which "010" is octal.
  template <class Number>
  void operator()(std::optional<Number>* target) const {
    Number number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    const auto real = static_cast<double>(number);
    if (error != std::errc() || *end != '\0' || !std::isfinite(real) || real < option.minimum) {
      reject_usage(fmt::format("{} takes a {}number of at least {}, not \"{}\"", option.synopsis,
                               std::is_integral_v<Number> ? "whole " : "", option.minimum, text));
    }
    *target = number;
  }
};

void store(const Option& option, const std::string& text) {
  if (text.empty()) reject_usage(fmt::format("the value of {} is empty", option.synopsis));
  if (!option.choices.empty() && !std::ranges::contains(option.choices, text)) {
    reject_usage(fmt::format("{} is one of {}, not \"{}\"", option.synopsis, fmt::join(option.choices, ", "), text));
  }
  std::visit(Store{option, text}, option.target);
}

void declare(CLI::App& app, const Option& option) {
  if (auto* const* flag = std::get_if<bool*>(&option.target)) {
    app.add_flag(std::string(option.synopsis), **flag, std::string(option.help));
    return;
  }
  const std::string_view name = option.name();
  const std::string_view placeholder = option.synopsis.substr(std::min(name.size() + 1, option.synopsis.size()));
  const auto store_all = [option](const CLI::results_t& texts) {
    for (const std::string& text : texts) store(option, text);
    return true;
  };
  CLI::Option* declared = app.add_option(std::string(name), store_all, std::string(option.help));
  declared->type_name(option.choices.empty() ? std::string(placeholder)
                                             : fmt::to_string(fmt::join(option.choices, "|")));
  declared->required(option.required);
  if (std::holds_alternative<std::vector<std::string>*>(option.target)) {
    declared->take_all();
    if (declared->get_positional()) declared->expected(1, -1)->allow_extra_args();
  }
}

void check_output_files(const std::vector<Option>& options) {
  std::vector<std::string> inputs;
  for (const Option& option : options) {
    if (const auto* text = std::get_if<std::string*>(&option.target)) inputs.push_back(**text);
    if (const auto* texts = std::get_if<std::vector<std::string>*>(&option.target)) inputs.append_range(**texts);
  }
  std::set<std::filesystem::path> taken;
  for (const Option& option : options) {
    const auto* output = std::get_if<OutputFile*>(&option.target);
    if (output == nullptr || !(*output)->is_given()) continue;
    (*output)->check(option.name(), inputs);
    if (!taken.insert(io::target_of((*output)->path)).second) {
      reject_usage(fmt::format("two reports cannot both go to \"{}\"", (*output)->path));
    }
  }
}

std::string examples_text(const std::vector<std::string_view>& examples) {
  return fmt::format("EXAMPLES:\n  {}", fmt::join(examples, "\n  "));
}

void describe_program(CLI::App& app) {
  app.get_formatter()->column_width(34);
  app.get_formatter()->long_option_alignment_ratio(0.18F);
  app.get_formatter()->enable_footer_formatting(false);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.get_formatter()->label("POSITIONALS", "ARGUMENTS");
  app.get_formatter()->label("REQUIRED", "");
  app.group("COMMANDS");
  app.require_subcommand(0, 1);
  app.set_help_flag("-h,--help", "Show this help");
  app.set_version_flag("--version", NIR_VERSION, "Show the version");
  // The VNN-LIB standard asks this of every verifier.
  app.add_flag_callback("--name", [] { throw CLI::CallForVersion("nir", 0); }, "Show the program's name");
  app.add_flag_callback(
      "--build-id", [] { throw CLI::CallForVersion(std::string(build_id()), 0); },
      "Show the digest by which results files know this build");
  app.footer(examples_text({"nir inspect model.onnx", "nir run model.onnx --random 1", "nir COMMAND --help"}));
}

// The help that covers what went wrong.
std::string help_command(const CLI::App& app) {
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  return chosen.empty() ? "nir --help" : fmt::format("nir {} --help", chosen.front()->get_name());
}

}  // namespace

void reject_usage(std::string message) { throw Error(Failure::usage, "usage", std::move(message)); }

Command* parse(std::span<const std::unique_ptr<Command>> commands, std::vector<std::string> arguments) {
  CLI::App app("nir reads, checks, runs and verifies neural networks.", "nir");
  describe_program(app);

  Command* chosen = nullptr;
  bool json = false;
  std::optional<std::int64_t> threads;
  for (const std::unique_ptr<Command>& command : commands) {
    const Usage usage = command->usage();
    CLI::App& subcommand = *app.add_subcommand(std::string(usage.name), std::string(usage.purpose));
    for (const Option& option : usage.options) declare(subcommand, option);
    declare(subcommand, {"--json", &json, "Print one JSON document, and nothing else"});
    declare(
        subcommand,
        {.synopsis = "--threads N", .target = &threads, .help = "Use at most N cores (default: all)", .minimum = 1});
    subcommand.set_version_flag("--version", NIR_VERSION, "Show the version");
    subcommand.footer(examples_text(usage.examples));
    subcommand.callback([&] { chosen = command.get(); });
  }

  try {
    std::ranges::reverse(arguments);  // As CLI11 wants them.
    app.parse(std::move(arguments));
  } catch (const CLI::CallForVersion& version) {
    print(fmt::format("{}\n", version.what()));
    return nullptr;
  } catch (const CLI::Success&) {
    print(app.help());
    return nullptr;
  } catch (const CLI::ParseError& error) {
    reject_usage(fmt::format("{} (see `{}`)", error.what(), help_command(app)));
  }
  if (chosen == nullptr) {
    tell(app.help());
    reject_usage("a command is required");
  }
  check_output_files(chosen->usage().options);
  chosen->json = json;
  if (threads) {
    chosen->threads = static_cast<int>(std::min<std::int64_t>(*threads, std::thread::hardware_concurrency()));
  }
  return chosen;
}

}  // namespace nir::cli
