// What the report draws of a design itself. page/design/data.d.ts gives each shape.
#pragma once

#include "models/image/design.h"
#include "models/support/json.h"
#include "models/timing/performance.h"

namespace hardwire {

Json settings_data(const Architecture& arch);

// The floorplans, with each part's power in that run.
Json layouts_data(const Design& design, const Performance& performance);
Json stages_data(const Design& design);
Json grid_data(const Design& design);

// When each instruction runs in SystemC, for a lone user's token in the middle of the workload's reply.
Json token_data(const Design& design, const Workload& workload);

// Estimates of one user's speed, up to the longest context that the chip and the model take.
Json context_data(const Design& design);

// That run's cost by item, and with other utilisations, volumes, lifetimes and spare tiles.
Json cost_data(Design design, const Workload& workload, const Performance& performance);

}  // namespace hardwire
