#include "sim/verilated/build.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "models/support/file.h"
#include "rtl/export/sources.h"
#include "sim/verilated/cache.h"
#include "sim/verilated/source_set.h"
#include "sim/verilated/tool.h"

namespace hardwire {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr RtlSource kShim[] = {
#include "sim/verilated/embedded.inc"
};
// A model takes neither the compiler nor the sanitizers of this program. The two need only share libstdc++.
constexpr const char* kCompiler = "g++";
constexpr const char* kRecipeVersion = "1";  // A change to the sources that this file writes needs a new one.

// Rolled loops make a quarter of the code. Verilator cannot roll a loop that holds `array[i] <= value`, so a module
// that fails with these options is Verilated again without them.
const Words kRolledLoops = {"--unroll-stmts", "100"};

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

void write_source(const fs::path& path, std::string_view text) {
  fs::create_directories(path.parent_path());
  write_file(path, text);
}

const fs::path& verilator_headers() {
  static const fs::path folder = [] {
    const std::string root = run_tool({"verilator", "--getenv", "VERILATOR_ROOT"}, "/", kInstallTools);
    return fs::path(root.substr(0, root.find('\n'))) / "include";
  }();
  return folder;
}

Words compile_command(BuildFeatures features) {
  return Words{kCompiler, "-std=c++17", "-w", "-O1", "-fPIC", "-fvisibility=hidden", "-pipe"} +
         Words{"-I" + verilator_headers().string(), "-I" + (verilator_headers() / "vltstd").string()} +
         Words{fmt::format("-DVM_TRACE={:d}", features.waves), fmt::format("-DVM_COVERAGE={:d}", features.coverage)};
}

// A folder with the shim's sources, its precompiled headers and runtime.o.
fs::path runtime_folder(BuildFeatures features) {
  static const Words versions = {read_text(verilator_headers() / "verilated_config.h"),
                                 run_tool({kCompiler, "--version"}, "/", kInstallTools)};
  const Words compile = compile_command(features);
  Words key = compile + versions;
  for (const RtlSource& file : kShim) key.emplace_back(file.text);
  return cached_folder("runtime", key, [&](const fs::path& folder) {
    for (const RtlSource& file : kShim) write_source(folder / file.path, file.text);
    run_tool(compile + Words{"-c", "runtime.cpp"}, folder, kInstallTools);
    run_tool(compile + Words{"-x", "c++-header", "headers.h"}, folder, kInstallTools);
  });
}

Words verilate_command(const RtlModule& module, BuildFeatures features) {
  Words words = {"verilator", "--cc", "--prefix", "Vtop", "--Mdir", ".", "--top-module", module.name};
  words = words + Words{"--assert", "--x-assign", "unique", "--x-initial", "unique", "-Wno-fatal", "-Wno-lint"};
  words = words + Words{"--output-split-cfuncs", "300"};  // The optimiser is slow on long functions.
  if (features.waves) words = words + Words{"--trace-fst", "--trace-structs", "--trace-max-width", "1000000"};
  if (features.coverage) words = words + Words{"--coverage-line", "signals.vlt"};
  for (const auto& [name, value] : module.parameters) words.push_back(fmt::format("-G{}={}", name, value));
  return words;
}

// From lines such as `VL_IN8(&clk_i,0,0);` in the model's header.
std::string port_rows(const std::string& header) {
  std::string rows;
  std::istringstream lines(header);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("    VL_IN") && !line.starts_with("    VL_OUT")) continue;
    std::ranges::replace(line, ',', ' ');
    std::string name;
    int high = 0, low = 0;
    std::istringstream(line.substr(line.find('&') + 1)) >> name >> high >> low;
    rows += fmt::format("{{\"{0}\", &top_.{0}, {1}, {2}}},\n", name, high - low + 1, line.starts_with("    VL_IN"));
  }
  return rows;
}

// Asks Verilator to keep every signal readable. A wildcard would take in genvars, on which it fails.
std::string readable_signals(const std::vector<SourceFile>& sources) {
  std::string text = "`verilator_config\n";
  for (const SourceFile& source : sources) {
    for (const std::string& name : signal_names(source)) {
      text += fmt::format("public_flat_rd -module \"{}\" -var \"{}\"\n", fs::path(source.path).stem().string(), name);
    }
  }
  return text;
}

// Verilator comments arrays of packed arrays out of its table of signals. shim/toggles.h can read them.
void list_every_signal(const fs::path& folder) {
  const std::string mark = "//UNSUP ";
  for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(folder), {})) {
    if (!file.filename().string().starts_with("Vtop__Syms")) continue;
    std::string text = read_text(file);
    for (size_t at = 0; (at = text.find(mark, at)) != std::string::npos;) {
      text.replace(at, mark.size(), mark.size(), ' ');
    }
    write_file(file, text);
  }
}

// One source that includes all of Verilator's output. What runs only once is not worth optimising.
std::string whole_model(const fs::path& folder) {
  std::string often = "#include \"instance.cpp\"\n", once;
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (file.extension() != ".cpp" || !file.filename().string().starts_with("Vtop")) continue;
    const bool is_slow = file.stem().string().ends_with("__Slow") || file.stem().string().starts_with("Vtop__Syms");
    (is_slow ? once : often) += fmt::format("#include \"{}\"\n", file.filename().string());
  }
  return often + "#pragma GCC push_options\n#pragma GCC optimize(\"O0\")\n" + once + "#pragma GCC pop_options\n";
}

}  // namespace

fs::path verilated_library(const RtlModule& module, BuildFeatures features) {
  const std::vector<SourceFile> sources = source_set(module);
  const fs::path runtime = runtime_folder(features);
  Words verilate = verilate_command(module, features);
  for (const SourceFile& source : sources) verilate.push_back(source.path);
  Words key = verilate + Words{runtime.filename(), kRecipeVersion};
  for (const SourceFile& source : sources) key.push_back(source.text);

  const auto build = [&](const fs::path& folder) {
    const fs::path work = folder / "work";
    fs::remove_all(work);
    for (const SourceFile& source : sources) write_source(work / source.path, source.text);
    if (features.coverage) write_file(work / "signals.vlt", readable_signals(sources));
    try {
      run_tool(verilate + kRolledLoops, work);
    } catch (const Error&) {
      run_tool(verilate, work);
    }
    if (features.coverage) list_every_signal(work);
    write_file(work / "ports.inc", port_rows(read_text(work / "Vtop.h")));
    write_file(work / "model.cpp", whole_model(work));
    run_tool(compile_command(features) +
                 Words{"-I.", "-I" + runtime.string(), "-include", "headers.h", "model.cpp", runtime / "runtime.o",
                       "-shared", "-o", "../model.so"} +
                 (features.waves ? Words{"-lz"} : Words{}),
             work);
    fs::remove_all(work);
  };
  return cached_folder(module.name, key, build) / "model.so";
}

}  // namespace hardwire
