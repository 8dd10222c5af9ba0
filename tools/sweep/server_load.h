// The load of a sweep over servers: a trace, sessions or Poisson arrivals, on some cards, under a serving policy.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "models/image/image.h"
#include "models/support/yaml.h"
#include "models/workload/trace.h"
#include "tools/measure/result.h"
#include "tools/serving/served.h"
#include "tools/serving/sessions.h"
#include "tools/sweep/grid.h"
#include "tools/sweep/record.h"

namespace hardwire::sweep {

inline constexpr const char* kRequestsKey = "workload.requests";
inline constexpr const char* kCardsKey = "cards";

// The cell that says by how much the share of requests within the budget falls short of budget.share.
inline constexpr const char* kBudgetShortfallCell = "budget_shortfall";

// A sweep with any of these keys is over servers.
const std::vector<std::string>& server_keys();
bool is_server_key(const std::string& key);

// The value of such a key, in canonical spelling. Throws InputError if it is out of range.
std::string checked_server_value(const YamlEntry& entry);

// Refuses keys that exclude or need one another. `grid` has no default axes yet.
void check_server_keys(const Grid& grid);

// A point's values of the server keys.
class ServerLoad {
 public:
  explicit ServerLoad(Cells values) : values_(std::move(values)) {}

  const std::string* value(const std::string& key) const { return find_cell(values_, key); }
  TraceOptions trace_options() const;

  // The same load as options of `hardwire sim`, but for the lengths, the users and the trace.
  std::string options() const;

  // Simulates it. `trace` is set if the load names one.
  Served run(const Design& design, const Workload& workload, const Trace* trace) const;
  Result describe(const Image& image, const Served& served) const;

 private:
  double number(const std::string& key, double otherwise) const;
  int count(const std::string& key, int otherwise) const { return static_cast<int>(number(key, otherwise)); }
  Sessions sessions() const;

  Cells values_;
};

}  // namespace hardwire::sweep
