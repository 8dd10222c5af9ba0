// Our results beside one system's published figures.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/measure/result.h"
#include "tools/uncertainty/uncertainty.h"
#include "tools/validate/published.h"

namespace hardwire {

// A figure is met if ours is within this share of it, or of the nearer end of its range.
inline constexpr double kMetWithin = 0.1;
// A miss by more than this factor is explained.
inline constexpr double kExplainedBeyond = 1.5;

enum class Role {
  kFitted,     // Some setting was chosen to meet it.
  kPredicted,  // Independently.
  kImplied,    // Predicted too, but it follows mostly from a fitted figure, or from inputs that its source gave us.
};

// The value that one constant would need, for our figure to be the published one.
struct Closing {
  Swing constant;
  std::optional<double> needed;
};

struct Check {
  Published published;
  Role role = Role::kPredicted;
  double ours = 0;     // In the published unit.
  std::string method;  // cycle, estimate or formula.
  std::string parts;   // What ours is made of, for people.
  std::optional<Interval> interval;
  std::vector<Closing> closings;  // The least certain constant first.

  double nearest_published() const;  // Ours, if that is within the published range.
  double ratio() const { return ours / nearest_published(); }
  bool is_met() const;
  bool needs_explaining() const;
};

// A figure of ours that has no published twin.
struct Finding {
  std::string key, name;
  std::optional<double> value;
  std::string unit;
};

struct Comparison {
  std::string title;
  std::optional<Architecture> arch;  // Its evidence says what was fitted.
  std::vector<Check> checks;
  std::vector<Finding> findings;
  std::vector<std::string> notes;
};

// What `hardwire validate` prints.
Result describe(const std::vector<Comparison>& comparisons);

}  // namespace hardwire
