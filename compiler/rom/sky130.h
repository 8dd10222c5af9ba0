// SKY130's mask layers, and the sizes of its cuts. Every length in this folder is in nanometres.
#pragma once

#include <compare>

namespace hardwire::rom {

struct Layer {
  int number = 0, datatype = 0;
  auto operator<=>(const Layer&) const = default;
};

inline constexpr Layer kNwell{64, 20}, kDiff{65, 20}, kTap{65, 44}, kPoly{66, 20};
inline constexpr Layer kNsdm{93, 44}, kPsdm{94, 20}, kNpc{95, 20};  // The implants, and the cut around poly contacts.
inline constexpr Layer kLi{67, 20}, kMet1{68, 20}, kMet2{69, 20}, kMet3{70, 20};
inline constexpr Layer kLicon{66, 44}, kMcon{67, 44}, kVia1{68, 44}, kVia2{69, 44};  // Each lies below its metal.
inline constexpr Layer kBoundary{235, 4};
inline constexpr int kPinDatatype = 16, kTextDatatype = 5;  // Of a metal's layer number.

inline constexpr int kFeature = 130;  // F, in which areas are quoted.
inline constexpr int kGateLength = 150;
inline constexpr int kContact = 170;  // The side of a licon or an mcon, and the least width of li.
inline constexpr int kImplantMargin = 125;
inline constexpr int kMet2Width = 140, kMet3Width = 330;

// Two transistors in a line, with a contact between them, are this far apart. It is also the pitch of met2 tracks.
inline constexpr int kRowPitch = 430;

}  // namespace hardwire::rom
