// The bodies that the server sends, in the shapes of the OpenAI API and of Prometheus.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "models/support/json.h"
#include "runtime/server/card_loop.h"
#include "runtime/server/query.h"

namespace hardwire {

// Writes the response to one query.
class ResponseWriter {
 public:
  ResponseWriter(std::shared_ptr<const Query> query, std::string model, Tokenizer tokenizer);

  // Returns the bytes to send now. A stream gets server-sent events for each delta. Otherwise the result is empty until
  // the last delta, which gives the whole body.
  std::string add(const ReplyDelta& delta);

  bool finished() const { return unfinished_ == 0; }
  std::string summary() const;  // For the log, once finished.

 private:
  Json envelope(Json choices) const;
  Json choice(const ReplyDelta& delta, const char* key, const Json& value);
  std::string complete_body();
  std::string chunk(const ReplyDelta& delta, const Json& value);
  std::string events(const ReplyDelta& delta);

  std::shared_ptr<const Query> query_;
  std::string model_, id_;
  Tokenizer tokenizer_;
  int64_t created_;
  std::vector<ReplyDelta> replies_;  // The vectors have an entry for each prompt. A stream does not fill replies_.
  std::vector<ReplyStats> stats_;
  std::vector<int64_t> text_offsets_;
  size_t unfinished_;
};

struct HttpTotals {
  std::map<int, int64_t> responses_by_status;
  int connections = 0;
  int64_t scored_tokens = 0;
};

std::string error_body(const ApiError& error);
std::string error_event(const ApiError& error);
std::string model_body(const std::string& model, const std::string& base_model, int64_t created, int max_model_len);
std::string metrics_body(const CardTotals& totals, const HttpTotals& http);

}  // namespace hardwire
