// The program's standard streams, and Ctrl-C.
#pragma once

#include <string>
#include <string_view>

namespace hardwire {

// Call it first. A stream that was closed would lend its number to the next file, which would then receive messages.
void reserve_standard_streams();

// To standard output, at once. A failure is an Error, as the result would be lost.
void print(std::string_view text);

// To standard error. A failure is ignored.
void tell(std::string_view text);

// A line, and a line for the hint if there is one.
std::string with_hint(const std::string& message, const std::string& hint);

// What to say should Ctrl-C end the program. Call it once at most.
void on_interrupt(const std::string& message, const std::string& hint);

}  // namespace hardwire
