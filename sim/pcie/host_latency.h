// The host path's share of one user's time, in closed form.
#pragma once

#include <cstdint>

#include "models/settings/architecture.h"

namespace hardwire {

// From the host ringing the doorbell until the card knows.
double doorbell_ns(const Architecture& arch);

// Until the card has a command with no payload, such as a cancellation.
double command_ns(const Architecture& arch);

// From submission until the card holds the request. Its first wave starts at the next clock edge.
double submission_ns(const Architecture& arch, int64_t prompt_tokens, int64_t pages);

// From the end of a token's wave until the host sees the token.
double delivery_ns(const Architecture& arch);

// The shortest mean gap between tokens that the link, its credits and the completion ring sustain.
double shortest_token_gap_ns(const Architecture& arch);

}  // namespace hardwire
