// hardwire report
#include <nlohmann/json.hpp>

#include "models/support/hash.h"
#include "models/support/output.h"
#include "tools/cli/design_options.h"
#include "tools/cli/load_options.h"
#include "tools/report/design_page.h"

namespace hardwire {
namespace {

constexpr std::string_view kEnd = "</html>\n";

// A page's last lines, by which a later report knows that it holds nothing of the user's.
std::string seal(std::string_view rest) { return "<!-- From hardwire report: " + hash_text(rest) + " -->\n</html>\n"; }

std::string sealed(std::string page) {
  page.resize(page.rfind(kEnd));
  return page + seal(page);
}

// The first release wrote no seal, so its page is known by the markup around its style, data and script.
bool is_unsealed_page(std::string_view page) {
  const size_t data = page.find(
      "</style>\n</head>\n<body>\n"
      "<noscript>This page draws its figures with JavaScript. It uses no network.</noscript>\n<main></main>\n"
      "<div id=\"tip\" role=\"tooltip\" hidden></div>\n<script id=\"data\" type=\"application/json\">{\"result\":");
  return page.starts_with("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n") && data != std::string_view::npos &&
         page.rfind("<title>Hardwire</title>\n<style>\n", data) != std::string_view::npos &&
         page.substr(page.find("</script>", data) + 1).starts_with("/script>\n<script>\n") &&
         page.ends_with("</script>\n</body>\n</html>\n");
}

OutputKind report_output() {
  return file_kind("a page from hardwire report", [](std::string_view page) {
    const std::string_view rest = page.substr(0, page.size() - seal("").size());
    return page.substr(rest.size()) == seal(rest) || is_unsealed_page(page);
  });
}

class ReportCommand : public Command {
 public:
  std::vector<Option> options() override {
    std::vector<Option> all = {design_argument(target_),
                               output_file("-o,--output", report_output, output_, "The HTML file to write").required(),
                               design_.arch_option(), design_.set_option()};
    for (Option& option : load_.options()) all.push_back(std::move(option));
    return all;
  }

  Result run(bool /*json*/) override {
    load_.check();
    const Image image = design_.open(target_);
    auto [result, served] = load_.run(image);
    write_output(*output_, report_output(),
                 sealed(design_page(image, load_.workload(), load_.fidelity(), served, result)));
    result.json()["report"] = {{"path", *output_}};
    result.say("Wrote", *output_);
    return std::move(result);
  }

 private:
  std::string target_;
  std::optional<std::string> output_;
  DesignOptions design_;
  LoadOptions load_;
};

}  // namespace

std::unique_ptr<Command> report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace hardwire
