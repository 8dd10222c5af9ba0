#include "tools/library/simulated_card.h"

#include <utility>

namespace hardwire {
namespace {

Image checked(Image image) {
  image.require_rom();
  image.require_tokenizer("hardwire run with --token-ids");
  return image;
}

}  // namespace

SimulatedCard::SimulatedCard(Image opened, int threads)
    : image(checked(std::move(opened))),
      rom(image.rom_file(), image.design.program),
      executor(image.design, rom, threads),
      system(image.design, &executor),
      engine(system.bus(), image.design) {}

}  // namespace hardwire
