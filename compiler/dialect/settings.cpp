#include "compiler/dialect/settings.h"

#include <mlir/IR/Builders.h>

#include <string>
#include <utility>
#include <vector>

#include "models/settings/draft.h"
#include "models/settings/settings.h"
#include "models/support/error.h"

namespace hardwire {
namespace {

constexpr const char* kArchAttribute = "hardwire.arch";

std::optional<double> number_in(mlir::Attribute value) {
  if (const auto real = mlir::dyn_cast<mlir::FloatAttr>(value)) return real.getValueAsDouble();
  const auto whole = mlir::dyn_cast<mlir::IntegerAttr>(value);
  if (!whole || mlir::isa<mlir::BoolAttr>(value)) return std::nullopt;
  return whole.getValue().signedRoundToDouble();
}

std::string name_in(mlir::Attribute value) {
  if (const auto truth = mlir::dyn_cast<mlir::BoolAttr>(value)) return truth.getValue() ? "true" : "false";
  const auto text = mlir::dyn_cast<mlir::StringAttr>(value);
  return text ? text.str() : "neither a number nor a string";
}

}  // namespace

// Names come first, because those of the technology node and the link choose the defaults of their numbers.
Architecture architecture_of(mlir::ModuleOp module) {
  std::vector<std::string> names;
  std::vector<std::pair<const Setting*, double>> numbers;
  if (const auto given = module->getAttrOfType<mlir::DictionaryAttr>(kArchAttribute)) {
    for (const mlir::NamedAttribute& item : given) {
      const std::string key = item.getName().str();
      const Setting* setting = find_setting(key);
      const std::optional<double> number = number_in(item.getValue());
      if (setting != nullptr && number) {
        numbers.emplace_back(setting, *number);
      } else {
        names.push_back(key + "=" + name_in(item.getValue()));
      }
    }
  }
  Architecture arch = default_architecture(names);
  const std::string where = kArchAttribute;
  for (const auto& [setting, number] : numbers) setting->set(arch, number, where);
  arch = settled(std::move(arch));
  arch.evidence.clear();
  return arch;
}

void set_architecture(mlir::ModuleOp module, const Architecture& arch) {
  mlir::Builder builder(module);
  mlir::NamedAttrList items;
  items.append("name", builder.getStringAttr(arch.name));
  items.append(kNodeKey, builder.getStringAttr(arch.technology.node));
  items.append(kLinkKindKey, builder.getStringAttr(arch.link.kind));
  for (const Setting& setting : settings()) {
    const double value = setting.get(arch);
    if (setting.is_named(arch)) {
      items.append(setting.key, builder.getStringAttr(setting.text(arch)));
    } else if (setting.is_whole()) {
      items.append(setting.key, builder.getI64IntegerAttr(static_cast<int64_t>(value)));
    } else {
      items.append(setting.key, builder.getF64FloatAttr(value));
    }
  }
  module->setAttr(kArchAttribute, items.getDictionary(module.getContext()));
}

}  // namespace hardwire
