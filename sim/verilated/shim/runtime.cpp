// Verilator's runtime, built once for all models, with its aborts turned into exceptions.
#include <array>
#include <cstdarg>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <utility>

namespace {

thread_local std::string last_error;

// An assertion prints its message and then stops. Anything else that the RTL prints goes to standard error.
int print(const char* format, ...) {
  std::array<char, 4096> buffer;
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(buffer.data(), buffer.size(), format, arguments);
  va_end(arguments);
  const std::string text = buffer.data(), mark = "%Error: ";
  const size_t found = text.find(mark), start = found + mark.size();
  if (found == std::string::npos) return std::fputs(text.c_str(), stderr);
  last_error = text.substr(start, text.find_last_not_of('\n') + 1 - start);
  return 0;
}

}  // namespace

#define VL_PRINTF print
#define VL_USER_FATAL
#define VL_USER_WARN
#include <verilated.cpp>
#include <verilated_threads.cpp>
#if VM_COVERAGE
#include <verilated_cov.cpp>

#include "toggles.cpp"
#endif
#if VM_TRACE
#include <verilated_fst_c.cpp>
#endif

void vl_fatal(const char* file, int line, const char*, const char* message) {
  if (!last_error.empty()) throw std::runtime_error(std::exchange(last_error, {}));
  throw std::runtime_error(file + (line > 0 ? ":" + std::to_string(line) : "") + ": " + message);
}

// Such as a ROM file that is missing.
void vl_warn(const char* file, int line, const char* scope, const char* message) {
  vl_fatal(file, line, scope, message);
}
