#include "tools/api/command.h"

#include <fmt/core.h>

#include <filesystem>
#include <new>
#include <nlohmann/json.hpp>
#include <utility>

#include "models/support/error.h"
#include "tools/api/internal.h"

namespace hardwire::api {

CommandResult guarded(const Observer& observer, const std::function<CommandResult()>& body) {
  const ObserverScope scope(observer);
  try {
    return body();
  } catch (const DoesNotFit& error) {
    return {.status = Status::kDoesNotFit, .error = error.what(), .hint = error.hint()};
  } catch (const InputError& error) {
    return {.status = Status::kBadInput, .error = error.what(), .hint = error.hint()};
  } catch (const std::filesystem::filesystem_error& error) {
    return {.status = Status::kBadInput,
            .error = fmt::format("{}: {}", error.path1().string(), error.code().message())};
  } catch (const Error& error) {
    return {.status = Status::kFailed, .error = error.what(), .hint = error.hint()};
  } catch (const std::bad_alloc&) {
    return {.status = Status::kFailed, .error = "out of memory"};
  } catch (const std::exception& error) {
    return {.status = Status::kFailed, .error = std::string("internal error: ") + error.what()};
  }
}

std::string version() { return tool_version(); }

CommandResult succeeded(Result result) {
  return {.json = std::make_shared<const Json>(std::move(result.json())), .text = result.text()};
}

}  // namespace hardwire::api
