#include "runtime/server/server.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <future>
#include <utility>

#include "runtime/server/answers.h"
#include "runtime/server/card_loop.h"
#include "runtime/server/http_listener.h"

namespace hardwire {
namespace {

using namespace std::chrono_literals;
using Handling = httplib::Server::HandlerResponse;

constexpr const char* kJson = "application/json";
constexpr const char *kChatPath = "/v1/chat/completions", *kTextPath = "/v1/completions";
constexpr int kSpareThreads = 16;  // To refuse requests and answer /health when the queue is full.

// Its time does not depend on where they differ.
bool same_secret(std::string_view given, std::string_view secret) {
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
  HttpListener::connection().note = error.code;
}

// Hands on each piece of a reply. Returns its ending, or nothing if the client has left or `take` returns false.
template <typename Take>
std::optional<Ending> follow(CardLoop::Ticket& ticket, const Take& take) {
  HttpConnection& connection = HttpListener::connection();
  connection.note = "cancelled";
  while (!connection.client_left()) {
    const Piece piece = ticket.take(50ms);
    if (!take(piece)) break;
    if (!piece.ending) continue;
    connection.note = fmt::format("{} + {} tokens, {:.3f} ms simulated", piece.ending->prompt_tokens,
                                  piece.ending->output_tokens, 1e3 * piece.ending->simulated.last_token_s);
    return piece.ending;
  }
  return std::nullopt;
}

void send_whole(httplib::Response& response, CardLoop::Ticket& ticket, const Answer& answer) {
  std::string text;
  const std::optional<Ending> ending = follow(ticket, [&](const Piece& piece) {
    text += piece.text;
    return true;
  });
  if (!ending) throw ApiError(499, "the client closed the connection", "cancelled");
  response.set_content(answer.whole(text, *ending), kJson);
}

void send_stream(httplib::Response& response, const std::shared_ptr<CardLoop::Ticket>& ticket, const Answer& answer) {
  response.set_header("Cache-Control", "no-cache");
  response.set_chunked_content_provider("text/event-stream", [ticket, answer](size_t, httplib::DataSink& sink) {
    // An empty write would end the stream.
    const auto send = [&](const std::string& text) { return text.empty() || sink.write(text.data(), text.size()); };
    try {
      send(answer.opening_events());
      if (!follow(*ticket, [&](const Piece& piece) { return send(answer.events(piece)); })) return false;
    } catch (const ApiError& error) {
      HttpListener::connection().note = error.code;
      send(error_event(error));
    }
    sink.done();
    return true;
  });
}

}  // namespace

class HttpServer::Routes {
 public:
  Routes(Engine& engine, const Design& design, const std::filesystem::path& tokenizer_folder, ServerOptions options)
      : options_(std::move(options)),
        model_(design.model.name),
        reader_(design, tokenizer_folder),
        loop_(engine, reader_.tokenizer(), design.arch.host.slots + options_.max_queue),
        http_(design.arch.host.slots + options_.max_queue + kSpareThreads, options_.max_body_bytes,
              options_.max_request_s) {
    if (options_.api_key == "") throw InputError("the API key is empty", "give a key, or leave the option out");
    if (options_.host.empty()) throw InputError("the host is empty", "127.0.0.1");
    http_.set_pre_routing_handler([this](auto& request, auto& response) { return route(request, response); });
    for (const char* path : {kChatPath, kTextPath}) {
      http_.Post(path, [this](const httplib::Request& request, httplib::Response& response,
                              const httplib::ContentReader& content) { complete(request, response, content); });
    }
    http_.set_exception_handler([](auto&, httplib::Response& response, const std::exception_ptr& thrown) {
      try {
        std::rethrow_exception(thrown);
      } catch (const ApiError& error) {
        refuse(response, error);
      } catch (const std::exception& error) {
        refuse(response, ApiError(500, error.what(), "internal_error"));
      }
    });
    http_.set_error_handler(httplib::Server::HandlerWithResponse([](auto&, httplib::Response& response) {
      // The library does not say which.
      const ApiError malformed(
          response.status,
          fmt::format("the request is not valid HTTP, or has a line of over {} bytes", CPPHTTPLIB_HEADER_MAX_LENGTH));
      if (response.body.empty()) refuse(response, HttpListener::connection().cut_off.value_or(malformed));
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
  // Answers all but the completions, before any body is read.
  Handling route(const httplib::Request& request, httplib::Response& response) {
    const std::string& path = request.path;
    const bool generates = path == kChatPath || path == kTextPath;
    if (path != "/health" && path != "/metrics") check_key(request);
    if (generates && request.method == "POST") return Handling::Unhandled;

    if (path == "/health") {
      if (loop_.stopping()) throw ApiError(503, "the server is shutting down", "shutting_down");
      response.set_content(R"({"status":"ok"})", kJson);
    } else if (path == "/metrics") {
      const std::lock_guard lock(log_mutex_);
      response.set_content(metrics_body(loop_.totals(), responses_by_status_), "text/plain; version=0.0.4");
    } else if (path == "/v1/models") {
      response.set_content(R"({"object":"list","data":[)" + model_body(model_, started_) + "]}", kJson);
    } else if (path == "/v1/models/" + model_) {
      response.set_content(model_body(model_, started_), kJson);
    } else if (!generates) {
      throw ApiError(404, "there is nothing at " + printable(path), "not_found");
    }
    if (generates || (request.method != "GET" && request.method != "HEAD")) {
      response.set_header("Allow", generates ? "POST" : "GET, HEAD");
      throw ApiError(405, fmt::format("{} does not take {}", path, request.method), "method_not_allowed");
    }
    return Handling::Handled;
  }

  void check_key(const httplib::Request& request) const {
    const std::string given = request.get_header_value("Authorization");
    if (!options_.api_key || same_secret(given, "Bearer " + *options_.api_key)) return;
    throw ApiError(401, "the API key is missing or wrong: send 'Authorization: Bearer KEY'", "invalid_api_key");
  }

  // The limit is on the body as decoded, however it was sent.
  std::string read_body(const httplib::Request& request, const httplib::ContentReader& content) const {
    if (request.is_multipart_form_data()) throw ApiError(400, "the body must be JSON, not a form", "invalid_json");
    std::string body;
    if (!request.has_header("Content-Length") && !request.has_header("Transfer-Encoding")) return body;
    const bool whole = content(
        [&](const char* data, size_t bytes) { return body.append(data, bytes).size() <= options_.max_body_bytes; });
    if (body.size() > options_.max_body_bytes) {
      throw ApiError(413, fmt::format("the body is larger than {} bytes", options_.max_body_bytes), "body_too_large");
    }
    if (const auto& cut_off = HttpListener::connection().cut_off) throw ApiError(*cut_off);
    if (!whole) throw ApiError(400, "the body did not arrive whole", "invalid_json");
    return body;
  }

  void complete(const httplib::Request& request, httplib::Response& response, const httplib::ContentReader& content) {
    const Query query = reader_.read(read_body(request, content), request.path == kChatPath);
    const Answer answer(query, model_);
    const std::shared_ptr<CardLoop::Ticket> ticket = loop_.start(query);
    query.stream ? send_stream(response, ticket, answer) : send_whole(response, *ticket, answer);
  }

  void log(const httplib::Request& request, const httplib::Response& response) {
    const HttpConnection& connection = HttpListener::connection();
    const std::lock_guard lock(log_mutex_);
    ++responses_by_status_[response.status];
    if (!options_.log) return;
    options_.log(fmt::format("{} {} {} {} {:.1f} ms wall{}{}", printable(request.remote_addr),
                             printable(request.method), printable(request.path), response.status,
                             1e3 * connection.watch.seconds(), connection.note.empty() ? "" : ": ", connection.note));
  }

  const ServerOptions options_;
  const std::string model_;
  const int64_t started_ = std::time(nullptr);
  const QueryReader reader_;
  CardLoop loop_;
  HttpListener http_;
  int port_ = 0;
  std::mutex log_mutex_;
  std::map<int, int64_t> responses_by_status_;
};

HttpServer::HttpServer(Engine& engine, const Design& design, const std::filesystem::path& tokenizer_folder,
                       ServerOptions options)
    : routes_(std::make_unique<Routes>(engine, design, tokenizer_folder, std::move(options))) {}

HttpServer::~HttpServer() = default;

int HttpServer::port() const { return routes_->port(); }
void HttpServer::run() { routes_->run(); }
void HttpServer::stop() { routes_->stop(); }

}  // namespace hardwire
