// Errors that name the op at fault.
#pragma once

#include <mlir/IR/Operation.h>

#include <string>

#include "models/support/error.h"

namespace hardwire {

// "layers.3.add": the name of the op's location or, in IR that was read from text, its label, symbol or kind.
std::string name_of(mlir::Operation* op);

// Says "{name}: {message}". A pass reports it at the op's location.
class OpError : public InputError {
 public:
  OpError(mlir::Operation* op, const std::string& message, const std::string& hint = "")
      : InputError(name_of(op) + ": " + message, hint), location_(op->getLoc()) {}

  mlir::Location location() const { return location_; }

 private:
  mlir::Location location_;
};

}  // namespace hardwire
