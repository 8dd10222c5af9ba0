// hardwire validate: compares Hardwire's results with published figures. docs/trust.md is the manual.
#pragma once

#include "tools/api/command.h"

namespace hardwire::api {

// A figure that misses its published value is reported in the result, and is not a failure.
CommandResult validate(const Observer& observer = {});

}  // namespace hardwire::api
