// The environment variables of `huggingface_hub`, read as it reads them.
#pragma once

#include <filesystem>
#include <string>

namespace hardwire {

struct HubSettings {
  std::string endpoint;
  std::filesystem::path cache;
  std::string token;             // Empty if there is none, or if it must not be sent.
  bool withholds_token = false;  // HF_HUB_DISABLE_IMPLICIT_TOKEN.
  bool offline = false;
  bool symlinks = true;
  bool progress_bars = true;
  int metadata_timeout_s = 0, download_timeout_s = 0;
  std::string user_agent;
};

HubSettings read_hub_settings();

}  // namespace hardwire
