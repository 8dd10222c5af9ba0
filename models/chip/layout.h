// Where everything lies on the die.
#pragma once

namespace hardwire {

struct Layout {};

}  // namespace hardwire
