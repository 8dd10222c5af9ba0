// What is installed, and the runtime as another program meets it.
#include <gmock/gmock.h>

#include "models/support/file.h"
#include "tests/support/program.h"
#include "tests/support/refusal.h"
#include "tests/tools/serve/tiny_chip.h"
#include "tools/library/hardwire.h"

namespace hardwire::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

std::string output_of(const Words& command) {
  const Outcome outcome = run_program(command);
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  return outcome.out;
}

// Installs to one prefix, and moves it to the one that it returns.
fs::path install(const TempFolder& folder) {
  // Naming the only component spares install_manifest.txt, the record of a real installation.
  output_of({HARDWIRE_CMAKE, "--install", binary_dir(), "--component", "Unspecified", "--prefix", folder / "first"});
  fs::rename(folder / "first", folder / "moved prefix");
  return folder / "moved prefix";
}

TEST(Install, WorksAfterAMoveFromAnyFolderAndTheExampleSaysWhatRunSays) {
  const TempFolder folder;
  const fs::path prefix = install(folder), build = folder / "build";
  const std::string chip = compile_tiny_chip(folder);
  const auto installed = [&](Words words) {
    words.insert(words.begin(), {"env", "-C", folder.path(), prefix / "bin/hardwire"});
    return output_of(words);
  };
  EXPECT_THAT(installed({"sim", "llama-3.1-8b", "--output-tokens", "9"}), HasSubstr("8,030,261,248 parameters"));
  installed({"report", chip, "-o", "report.html"});
  EXPECT_THAT(read_text(folder / "report.html"), HasSubstr("</html>"));
  const std::string reply = installed({"run", chip, "--chat", "--prompt", "你好", "--max-tokens", "64"});
  EXPECT_GT(reply.size(), 10);
  write_file(folder / "llm.mlir", installed({"compile", "model", "--emit", "llm"}));
  EXPECT_THAT(output_of({prefix / "bin/hardwire-opt", folder / "llm.mlir"}), HasSubstr("llm.attention"));

  output_of({HARDWIRE_CMAKE, "-S", prefix / "share/hardwire/example", "-B", build, "-G", HARDWIRE_GENERATOR,
             "-DCMAKE_PREFIX_PATH=" + prefix.string(), std::string("-DCMAKE_CXX_COMPILER=") + HARDWIRE_CXX,
             std::string("-DCMAKE_CXX_FLAGS=") + HARDWIRE_CXX_FLAGS});
  output_of({HARDWIRE_CMAKE, "--build", build});
  EXPECT_EQ(output_of({build / "ask", chip, "你好"}), reply);
}

TEST(OutsidePackage, DependsOnEveryLibraryThatItsProgramsLoad) {
  if (!is_installed("dpkg-shlibdeps") || !is_installed("file")) GTEST_SKIP() << "needs dpkg-dev and file";
  const TempFolder folder;
  output_of({fs::path(HARDWIRE_CMAKE).replace_filename("cpack"), "--config", binary_dir() / "CPackConfig.cmake", "-B",
             folder.path(), "-D", "CPACK_INSTALL_CMAKE_PROJECTS=" + binary_dir().string() + ";hardwire;Unspecified;/"});
  const std::string each_library = R"sh(
      dpkg-deb --field "$0"/*.deb Depends | tr , '\n' | awk '{print $1}' >"$0/depends"
      for library in $(objdump -p "$1/hardwire" "$1/hardwire-opt" | awk '$1 == "NEEDED" {print $2}' | sort -u); do
        dpkg-query --search "*/$library" | cut -d: -f1 | grep -qxFf "$0/depends" && echo "has $library" || echo "lacks $library"
      done)sh";
  const std::string found = output_of({"sh", "-c", each_library, folder.path(), binary_dir() / "bin"});
  EXPECT_THAT(found, HasSubstr("has libLLVM"));
  EXPECT_THAT(found, ::testing::Not(HasSubstr("lacks")));
}

TEST(Install, HoldsItsDataAndNamesNeitherTheCheckoutNorTheBuild) {
  const TempFolder folder;
  const fs::path prefix = install(folder);
  for (const char* file :
       {"hardwire/presets/arch/hc1.yaml", "hardwire/presets/models/llama-3.1-8b.json", "hardwire/rtl/chip/stage.sv",
        "hardwire/rtl/spec/hardwire_registers_pkg.sv", "hardwire/rtl/spec/isa_pkg.sv", "doc/hardwire/docs/install.md",
        "doc/hardwire/LICENSE", "bash-completion/completions/hardwire"}) {
    EXPECT_TRUE(fs::is_regular_file(prefix / "share" / file)) << file;
  }
  Words grep = {"grep", "-rlF", prefix, "-e", binary_dir(), "-e", folder / "first"};
  for (const char* top : {"compiler/", "models/", "runtime/", "sim/", "tools/"}) {
    grep.insert(grep.end(), {"-e", source_dir() / top});
  }
#if defined(HARDWIRE_SANITIZED) || !defined(NDEBUG)
  grep.emplace_back("--binary-files=without-match");  // Debugging information names its sources.
#endif
  const Outcome found = run_program(grep);
  EXPECT_EQ(found.status, 1) << found.out << found.err;
}

TEST(Library, RunsPromptsTogetherAndStopsOneWhenAsked) {
  const TempFolder folder;
  const std::string chip = compile_tiny_chip(folder);
  Runtime runtime = Runtime::simulated(chip);
  const Runtime::Prompt prompt{
      .text = "a tale", .max_tokens = 20, .temperature = 2, .top_k = 9, .top_p = 0.9, .seed = 3};
  std::string text;
  std::vector<double> whole_s, cut_s;
  runtime.submit(prompt, [&](const Runtime::Token& token) {
    text += token.text + (token.last ? "\n" : "");
    whole_s.push_back(token.seconds);
    return true;
  });
  runtime.submit(prompt, [&](const Runtime::Token& token) {
    cut_s.push_back(token.seconds);
    return cut_s.size() < 3;
  });
  runtime.run();
  EXPECT_EQ(text, hardwire({"run", chip, "--prompt", "a tale", "--max-tokens", "20", "--temperature", "2", "--top-k",
                            "9", "--top-p", "0.9", "--seed", "3"})
                      .out);
  ASSERT_EQ(cut_s.size(), 3);
  EXPECT_LT(cut_s.back(), whole_s.back());
  EXPECT_THAT(refusal<Error>([&] { runtime.submit({.text = "a", .top_p = 2}, {}); }), HasSubstr("top-p is 2"));
  EXPECT_THROW(Runtime::simulated(folder / "nothing"), std::runtime_error);
}

TEST(Library, StopsWhereTheModelStops) {
  const TempFolder folder;
  const auto reply_of = [](const std::string& chip) {
    Runtime runtime = Runtime::simulated(chip);
    std::string text;
    runtime.submit({.text = "a tale", .max_tokens = 1000, .temperature = 2}, [&](const Runtime::Token& token) {
      text += token.text + (token.last ? "\n" : "");
      return true;
    });
    runtime.run();
    return text;
  };
  const std::string whole = reply_of(compile_tiny_chip(folder));
  const size_t letter = whole.find_first_of("abcdefghijklmnopqrstuvwxyz");
  ASSERT_NE(letter, std::string::npos);
  write_file(folder / "model/generation_config.json", R"({"stop_strings": ")" + whole.substr(letter, 1) + "\"}");
  EXPECT_EQ(reply_of(compile_tiny_chip(folder)), whole.substr(0, letter) + "\n");
}

}  // namespace
}  // namespace hardwire::testing
