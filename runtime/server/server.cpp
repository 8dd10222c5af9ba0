#include "runtime/server/server.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <future>
#include <utility>

#include "models/support/text.h"
#include "runtime/server/card_loop.h"
#include "runtime/server/http_listener.h"
#include "runtime/server/response.h"
#include "runtime/server/scoring.h"

namespace hardwire {
namespace {

using namespace std::chrono_literals;
using Handling = httplib::Server::HandlerResponse;

constexpr const char* kJson = "application/json";
constexpr const char *kChatPath = "/v1/chat/completions", *kTextPath = "/v1/completions";
constexpr const char *kTokenizePath = "/tokenize", *kDetokenizePath = "/detokenize";
constexpr std::array kPostPaths = {kChatPath, kTextPath, kTokenizePath, kDetokenizePath};
constexpr int kScoredCaches = 4;  // The texts being scored hold about this many KV caches' worth of tokens.

// The time taken does not reveal where the two strings differ.
bool constant_time_equals(std::string_view given, std::string_view secret) {
  size_t difference = given.size() ^ secret.size();
  for (size_t i = 0; i < given.size(); ++i) {
    difference |= static_cast<unsigned char>(given[i] ^ secret[i % secret.size()]);
  }
  return difference == 0;
}

std::string printable(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c <= ' ' || c > '~'; }, '?');
  return text.empty() ? "-" : text.substr(0, 100);
}

void refuse(httplib::Response& response, const ApiError& error) {
  response.status = error.status;
  if (error.status == 429) response.set_header("Retry-After", "1");
  response.set_content(error_body(error), kJson);
  Connection::current().log_note = error.code;
}

ApiError as_api_error(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const ApiError& error) {
    return error;
  } catch (const std::exception& error) {
    return {500, error.what(), "internal_error"};
  }
}

// A query, from its start on the card to the end of its response.
class Exchange {
 public:
  Exchange(const std::shared_ptr<const Query>& query, ResponseWriter writer, CardLoop& loop, SharedScorer& scorer)
      : writer_(std::move(writer)), handle_(loop.start(query)), scoring_(scorer, *query) {}

  // Hands the response's text to `send` as it comes. False if the client has left, or `send` returns false.
  bool stream_to(const std::function<bool(const std::string&)>& send) {
    Connection& connection = Connection::current();
    connection.log_note = "cancelled";
    while (!writer_.finished()) {
      if (connection.client_left()) return false;
      std::string text;
      for (const ReplyDelta& delta : scoring_.advance(handle_->take(scoring_.busy() ? 0ms : 200ms))) {
        text += writer_.add(delta);
      }
      if (!text.empty() && !send(text)) return false;
    }
    connection.log_note = writer_.summary();
    return true;
  }

 private:
  ResponseWriter writer_;
  std::shared_ptr<CardLoop::Handle> handle_;
  QueryScoring scoring_;
};

void send_whole(httplib::Response& response, Exchange& exchange) {
  const bool whole = exchange.stream_to([&](const std::string& body) {
    response.set_content(body, kJson);
    return true;
  });
  if (!whole) throw ApiError(499, "the client closed the connection", "cancelled");
}

void send_stream(httplib::Response& response, const std::shared_ptr<Exchange>& exchange) {
  response.set_header("Cache-Control", "no-cache");
  response.set_chunked_content_provider("text/event-stream", [exchange](size_t, httplib::DataSink& sink) {
    const auto send = [&](const std::string& text) { return sink.write(text.data(), text.size()); };
    try {
      if (!exchange->stream_to(send)) return false;
    } catch (const std::exception&) {
      const ApiError error = as_api_error(std::current_exception());
      Connection::current().log_note = error.code;
      send(error_event(error));
    }
    sink.done();
    return true;
  });
}

}  // namespace

class HttpServer::Routes {
 public:
  Routes(Engine& engine, Scorer scorer, const Design& design, const std::filesystem::path& tokenizer_folder,
         ServerOptions options)
      : options_(std::move(options)),
        reader_(design, tokenizer_folder, options_.adapters),
        connections_(connections_allowed(options_.max_connections)),
        loop_(engine, reader_.tokenizer(), std::min(design.arch.host.slots + options_.max_queue, connections_ * 3 / 4)),
        scorer_(std::move(scorer), int64_t{kScoredCaches} * kv_capacity(design)),
        http_(connections_, options_.max_body_bytes, options_.max_request_s) {
    if (options_.api_key == "") {
      throw InputError("the API key is empty", "give a key, or leave out both --api-key and HARDWIRE_API_KEY");
    }
    if (options_.host.empty()) throw InputError("the host is empty", "127.0.0.1");
    http_.set_pre_routing_handler([this](auto& request, auto& response) { return route(request, response); });
    for (const char* path : kPostPaths) {
      http_.Post(path, [this](const httplib::Request& request, httplib::Response& response,
                              const httplib::ContentReader& content) { post(request, response, content); });
    }
    http_.set_exception_handler([](auto&, httplib::Response& response, const std::exception_ptr& thrown) {
      refuse(response, as_api_error(thrown));
    });
    http_.set_error_handler(httplib::Server::HandlerWithResponse([](auto&, httplib::Response& response) {
      // cpp-httplib does not say which of the two faults it found.
      const ApiError malformed(
          response.status,
          fmt::format("the request is not valid HTTP, or has a line of over {} bytes", CPPHTTPLIB_HEADER_MAX_LENGTH));
      if (response.body.empty()) refuse(response, Connection::current().read_error.value_or(malformed));
      return Handling::Handled;
    }));
    http_.set_logger([this](auto& request, auto& response) { log(request, response); });
    port_ = http_.open(options_.host, options_.port);
    if (port_ < 0) {
      throw InputError(fmt::format("cannot listen on port {} of {}", options_.port, options_.host),
                       "a port that is not in use, and an address of this machine");
    }
  }

  int port() const { return port_; }
  void stop() { loop_.stop(); }

  void run() {
    const std::future<void> listening = std::async(std::launch::async, [&] {
      http_.listen_after_bind();
      loop_.stop();
    });
    // The library overlooks a stop() that comes before it has begun to listen.
    const auto close = [&] {
      do {
        http_.stop();
      } while (listening.wait_for(10ms) != std::future_status::ready);
    };
    try {
      loop_.run();
    } catch (...) {
      close();
      throw;
    }
    close();
  }

 private:
  // Checks the key and answers every request except a POST, before any body is read.
  Handling route(const httplib::Request& request, httplib::Response& response) {
    const std::string& path = request.path;
    const bool takes_body = std::ranges::count(kPostPaths, path) > 0;
    if (path != "/health" && path != "/metrics") check_key(request);
    if (takes_body && request.method == "POST") return Handling::Unhandled;

    const std::vector<std::string>& models = reader_.models();
    const auto named =
        std::ranges::find_if(models, [&](const std::string& name) { return path == "/v1/models/" + name; });
    if (path == "/health") {
      if (loop_.stopping()) throw ApiError(503, "the server is shutting down", "shutting_down");
      response.set_content(R"({"status":"ok"})", kJson);
    } else if (path == "/metrics") {
      const std::lock_guard lock(log_mutex_);
      const HttpTotals http{responses_by_status_, http_.connections().count(), scorer_.scored_tokens()};
      response.set_content(metrics_body(loop_.totals(), http), "text/plain; version=0.0.4");
    } else if (path == "/v1/models") {
      std::vector<std::string> bodies(models.size());
      std::ranges::transform(models, bodies.begin(), [&](const std::string& name) { return body_of(name); });
      response.set_content(R"({"object":"list","data":[)" + join(bodies, ",") + "]}", kJson);
    } else if (named != models.end()) {
      response.set_content(body_of(*named), kJson);
    } else if (!takes_body) {
      throw ApiError(404, "there is nothing at " + printable(path), "not_found");
    }
    if (takes_body || (request.method != "GET" && request.method != "HEAD")) {
      response.set_header("Allow", takes_body ? "POST" : "GET, HEAD");
      throw ApiError(405, fmt::format("{} does not take {}", path, request.method), "method_not_allowed");
    }
    return Handling::Handled;
  }

  std::string body_of(const std::string& model) const {
    return model_body(model, reader_.models().front(), started_, reader_.max_model_len());
  }

  void check_key(const httplib::Request& request) const {
    const std::string given = request.get_header_value("Authorization");
    if (!options_.api_key || constant_time_equals(given, "Bearer " + *options_.api_key)) return;
    throw ApiError(401, "the API key is missing or wrong: send 'Authorization: Bearer KEY'", "invalid_api_key");
  }

  // The limit is on the body as decoded, however it was sent.
  std::string read_body(const httplib::Request& request, const httplib::ContentReader& content) {
    if (request.is_multipart_form_data()) throw ApiError(400, "the body must be JSON, not a form", "invalid_json");
    std::string body;
    if (!request.has_header("Content-Length") && !request.has_header("Transfer-Encoding")) return body;
    bool has_room = true;
    const bool whole = content([&](const char* data, size_t bytes) {
      has_room = http_.connections().hold_body(Connection::current(), body.append(data, bytes).size());
      return has_room && body.size() <= options_.max_body_bytes;
    });
    if (!has_room) throw ApiError(429, "other large requests hold all the memory for bodies", "queue_full");
    if (body.size() > options_.max_body_bytes) {
      throw ApiError(413, fmt::format("the body is larger than {} bytes", options_.max_body_bytes), "body_too_large");
    }
    if (const auto& read_error = Connection::current().read_error) throw ApiError(*read_error);
    if (!whole) throw ApiError(400, "the body did not arrive whole", "invalid_json");
    return body;
  }

  void post(const httplib::Request& request, httplib::Response& response, const httplib::ContentReader& content) {
    const std::string body = read_body(request, content);
    if (request.path == kTokenizePath) return response.set_content(reader_.tokenize(body), kJson);
    if (request.path == kDetokenizePath) return response.set_content(reader_.detokenize(body), kJson);
    const auto query = std::make_shared<const Query>(reader_.read(body, request.path == kChatPath));
    const auto exchange = std::make_shared<Exchange>(
        query, ResponseWriter(query, reader_.models()[query->adapter()], reader_.tokenizer()), loop_, scorer_);
    query->stream ? send_stream(response, exchange) : send_whole(response, *exchange);
  }

  void log(const httplib::Request& request, const httplib::Response& response) {
    const Connection& connection = Connection::current();
    const std::lock_guard lock(log_mutex_);
    ++responses_by_status_[response.status];
    if (!options_.log) return;
    options_.log(fmt::format("{} {} {} {} {:.1f} ms wall{}{}", printable(request.remote_addr),
                             printable(request.method), printable(request.path), response.status,
                             1e3 * connection.watch.seconds(), connection.log_note.empty() ? "" : ": ",
                             connection.log_note));
  }

  const ServerOptions options_;
  const int64_t started_ = std::time(nullptr);
  const QueryReader reader_;
  const int connections_;
  CardLoop loop_;
  SharedScorer scorer_;
  HttpListener http_;
  int port_ = 0;
  std::mutex log_mutex_;
  std::map<int, int64_t> responses_by_status_;
};

HttpServer::HttpServer(Engine& engine, Scorer scorer, const Design& design,
                       const std::filesystem::path& tokenizer_folder, ServerOptions options)
    : routes_(std::make_unique<Routes>(engine, std::move(scorer), design, tokenizer_folder, std::move(options))) {}

HttpServer::~HttpServer() = default;

int HttpServer::port() const { return routes_->port(); }
void HttpServer::run() { routes_->run(); }
void HttpServer::stop() { routes_->stop(); }

}  // namespace hardwire
