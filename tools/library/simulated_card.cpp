#include "tools/library/simulated_card.h"

#include <utility>

#include "models/support/error.h"

namespace hardwire {
namespace {

Image checked(Image image) {
  image.require_rom();
  require_tokenizer(image, "hardwire run with --token-ids");
  return image;
}

}  // namespace

void require_tokenizer(const Image& image, const std::string& hint) {
  if (image.has_tokenizer()) return;
  throw InputError(image.folder.string() + " has no tokenizer, as its model had no tokenizer.json", hint);
}

SimulatedCard::SimulatedCard(Image opened, int threads)
    : image(checked(std::move(opened))),
      rom(image.rom_file(), image.design.program),
      executor(image.design, rom, threads),
      system(image.design, &executor),
      engine(system.bus(), image.design) {}

}  // namespace hardwire
