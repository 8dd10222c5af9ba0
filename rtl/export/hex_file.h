// The contents of a rom_macro, streamed to a file for $readmemh, or to its signature.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>

#include "models/support/bits.h"
#include "rtl/export/rom_sink.h"

namespace hardwire {

//   HexFile file(folder, "gains");
//   file.add(shift, 6).add(multiplier, 16).end_word();
//   file.finish();
class HexFile {
 public:
  // For the rom_macro whose Name is `name`.
  HexFile(const RomSink& sink, const std::string& name);

  // The word's next field, from the lowest bit up, as in Bits.
  HexFile& add(uint64_t value, int bits);
  HexFile& add(const Bits& bits);
  void end_word();

  // Throws if the file could not be written whole.
  void finish();

 private:
  RomSignature* signature_ = nullptr;  // If set, it takes the words in place of a file.
  std::filesystem::path path_;
  std::ofstream stream_;
  Bits word_;
};

}  // namespace hardwire
