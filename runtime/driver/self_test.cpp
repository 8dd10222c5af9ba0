#include "runtime/driver/self_test.h"

#include <fmt/core.h>

#include <chrono>

#include "models/support/text.h"
#include "rtl/spec/registers.h"
#include "runtime/driver/device.h"

namespace hardwire {

namespace bar = registers::bar;

void check_roms(Bus& bus, const Design& design, uint32_t signature, int64_t cycles) {
  Device device(bus);
  device.write(bar::kControl, 0);
  device.write(bar::kSelfTest, bar::kSelfTestRun.put(1));
  if (device.read(bar::kStatusBadAccess) != 0) throw CardError("the card refused to start its ROMs' self-test");

  const std::chrono::duration<double, std::micro> duration(static_cast<double>(cycles) / design.arch.clock_mhz);
  for (const BusTime end = bus.now() + std::chrono::ceil<BusTime>(duration); bus.now() < end;)
    bus.wait_for_interrupt(end);
  if (device.read(bar::kSelfTestRun) != 0)
    throw CardError(fmt::format("the ROMs' self-test was not over after {} cycles", with_commas(cycles)));
  if (const uint32_t found = device.read(bar::kSignature); found != signature) {
    throw CardError(fmt::format("the ROMs failed their self-test: their signature is {:08x}, and the image's is {:08x}",
                                found, signature));
  }
}

}  // namespace hardwire
