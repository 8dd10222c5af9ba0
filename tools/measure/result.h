// Builds a command's result in two forms at once: JSON, and text for a person. docs/results.md lists the keys.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "models/image/image.h"
#include "models/support/json.h"
#include "models/timing/performance.h"

namespace hardwire {

const char* tool_version();

class Result {
 public:
  Result();  // With the schema and the tool's version.
  ~Result();
  Result(Result&&) noexcept;
  Result& operator=(Result&&) noexcept;

  Json& json() { return *json_; }
  const Json& json() const { return *json_; }
  const std::string& text() const { return text_; }

  // A line of the text, with its label in a column.
  void say(std::string_view label, std::string_view line);
  // Rows of name, value and share for the numbers of a JSON object, the largest first.
  void say_shares(const Json& parts, std::string_view unit);
  // Replaces the text.
  void say_only(std::string_view text) { text_ = text; }

  // The keys under `arch`, `model` and `chip`.
  void add_chip(const Image& image);

  // The keys under `performance` and `simulation`.
  void add_performance(const Workload& workload, const Performance& performance, std::string_view fidelity,
                       double wall_s);
  // The two halves of add_performance(). `input_tokens` is the mean prompt length, and `output_tokens` is the total of
  // all requests, which may be 0.
  void add_workload(const Workload& workload);
  void add_speed(const Performance& performance, double input_tokens, double output_tokens, std::string_view fidelity,
                 double wall_s);

  // The keys under `power` and `cost`, for `cards` copies of the design that together did this work in this time.
  // Without an activity, the keys that depend on activity are null.
  void add_power_and_cost(const Design& design, const std::optional<Activity>& activity, double seconds,
                          double output_tokens, int cards = 1);

  // The prices of input, cached and output tokens, for requests of this mean. Call it after add_power_and_cost().
  void add_prices(const Design& design, const Workload& mean);

  // The keys under `speculation`, and what the KV memory and the host's memory moved.
  void add_kv_traffic_and_speculation(const Design& design, const Activity& activity, double seconds, bool has_values);

 private:
  void add_serving_hardware(const Image& image);

  std::unique_ptr<Json> json_;
  std::string text_;
};

// At least three significant digits, with commas: 16,960 or 59.0 or 0.123.
std::string figure(double value);

// "1 user" or "1,024 users".
std::string counted(int64_t count, std::string_view noun);

}  // namespace hardwire
