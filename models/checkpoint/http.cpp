#include "models/checkpoint/http.h"

#include <curl/curl.h>

#include <algorithm>
#include <cctype>
#include <exception>
#include <memory>
#include <stdexcept>

#include "models/support/environment.h"
#include "models/support/file.h"

namespace hardwire {
namespace {

constexpr long kConnectSeconds = 15;
constexpr size_t kMaxCollectedBytes = 64 * kMiB;
constexpr CURLcode kInterruptions[] = {CURLE_COULDNT_RESOLVE_PROXY,
                                       CURLE_COULDNT_RESOLVE_HOST,
                                       CURLE_COULDNT_CONNECT,
                                       CURLE_SSL_CONNECT_ERROR,
                                       CURLE_OPERATION_TIMEDOUT,
                                       CURLE_SEND_ERROR,
                                       CURLE_RECV_ERROR,
                                       CURLE_GOT_NOTHING,
                                       CURLE_PARTIAL_FILE,
                                       CURLE_HTTP2,
                                       CURLE_HTTP2_STREAM};

struct Transfer {
  CURL* curl;
  const HttpRequest& request;
  HttpResponse response;
  std::exception_ptr thrown;  // An exception must not pass through libcurl.

  int status() const {
    long code = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &code);
    return static_cast<int>(code);
  }
};

size_t on_body(char* data, size_t /*one*/, size_t size, void* context) {
  auto& transfer = *static_cast<Transfer*>(context);
  try {
    if (transfer.request.receive && transfer.status() / 100 == 2) {
      transfer.request.receive(transfer.status(), {data, size});
    } else if (transfer.response.body.append(data, size).size() > kMaxCollectedBytes) {
      transfer.response.failure = "its answer is larger than " + std::to_string(kMaxCollectedBytes / kMiB) + " MiB";
      return 0;
    }
    return size;
  } catch (...) {
    transfer.thrown = std::current_exception();
    return 0;
  }
}

// libcurl itself reads none of the variables that curl, Python and OpenSSL users set.
void trust_certificates(CURL* curl) {
  const std::string bundle =
      environment("REQUESTS_CA_BUNDLE", environment("CURL_CA_BUNDLE", environment("SSL_CERT_FILE")));
  const std::string folder = environment("SSL_CERT_DIR");
  if (!bundle.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, bundle.c_str());
  if (!folder.empty()) curl_easy_setopt(curl, CURLOPT_CAPATH, folder.c_str());
}

}  // namespace

HttpResponse send(const HttpRequest& request) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(curl_easy_init(), curl_easy_cleanup);
  CURL* curl = handle.get();
  if (curl == nullptr) throw std::runtime_error("cannot start libcurl");
  Transfer transfer{curl, request};
  char detail[CURL_ERROR_SIZE] = {};
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_USERAGENT, request.user_agent.c_str());
  curl_easy_setopt(curl, CURLOPT_NOBODY, request.head_only ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, std::min<long>(kConnectSeconds, request.timeout_s));
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, long{request.timeout_s});
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  if (request.first_byte > 0) curl_easy_setopt(curl, CURLOPT_RANGE, (std::to_string(request.first_byte) + "-").c_str());
  if (!request.token.empty()) {
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, request.token.c_str());
  }
  trust_certificates(curl);

  const CURLcode code = curl_easy_perform(curl);
  if (transfer.thrown) std::rethrow_exception(transfer.thrown);
  HttpResponse& response = transfer.response;
  response.status = transfer.status();
  if (code != CURLE_OK && response.failure.empty()) {
    response.failure = detail[0] != '\0' ? detail : curl_easy_strerror(code);
    response.interrupted = std::ranges::count(kInterruptions, code) > 0;
  }
  const char* redirect = nullptr;
  curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &redirect);
  if (redirect != nullptr) response.redirect = redirect;
  for (curl_header* header = nullptr; (header = curl_easy_nextheader(curl, CURLH_HEADER, -1, header)) != nullptr;) {
    std::string name = header->name;
    for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    response.headers[name] = header->value;
  }
  return std::move(response);
}

std::string url_escape(const std::string& text) {
  const std::unique_ptr<char, decltype(&curl_free)> escaped(curl_easy_escape(nullptr, text.c_str(), 0), curl_free);
  if (!escaped) throw std::bad_alloc();
  return escaped.get();
}

}  // namespace hardwire
