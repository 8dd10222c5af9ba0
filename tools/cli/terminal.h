// The program's standard streams, and Ctrl-C.
#pragma once

#include <string>
#include <string_view>

namespace hardwire {

// Call this first. If a standard stream is closed, the next file opened takes its descriptor and receives its messages.
void reserve_standard_streams();

// Writes to standard output and flushes. A failure is an Error, because the result would be lost.
void print(std::string_view text);

// Writes to standard error. A failure is ignored.
void tell(std::string_view text);

// A line, and a line for the hint if there is one.
std::string with_hint(const std::string& message, const std::string& hint);

// Sets the message to print if Ctrl-C ends the program. Call it at most once.
void on_interrupt(const std::string& message, const std::string& hint);

}  // namespace hardwire
