// An image's ROM with an executor on it, and the same for its draft model.
#pragma once

#include <memory>

#include "models/image/image.h"
#include "sim/execute/executor.h"

namespace hardwire {

struct ChipValues {
  // The image must have weights, and outlive this object. 0 threads takes all usable cores.
  ChipValues(const Image& image, int threads)
      : rom(image.rom_file(), image.design.program), executor(image.design, rom, threads) {
    if (!image.draft) return;
    image.draft->require_rom();
    draft_rom = std::make_unique<Rom>(image.draft->rom_file(), image.draft->design.program);
    executor.set_draft(std::make_unique<Executor>(image.draft->design, *draft_rom, threads));
  }

  const Rom rom;
  std::unique_ptr<const Rom> draft_rom;
  Executor executor;
};

}  // namespace hardwire
