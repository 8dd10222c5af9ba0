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
      values(image, threads),
      system(image.design, &values.executor),
      engine(system.bus(), image.design) {}

}  // namespace hardwire
