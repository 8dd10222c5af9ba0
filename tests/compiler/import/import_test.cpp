// The IR that each family builds, and the tensors that are listed from it.
#include "compiler/import/import.h"

#include <gmock/gmock.h>
#include <mlir/IR/Verifier.h>

#include <set>
#include <string>
#include <vector>

#include "compiler/import/seeded.h"

namespace hardwire::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsSupersetOf;

std::vector<std::string> tensor_names(const Model& model) {
  std::vector<std::string> names;
  names.reserve(model.tensors.size());
  for (const TensorShape& tensor : model.tensors) names.push_back(tensor.name);
  return names;
}

TEST(Import, EveryOpIsValidAndHasANamedLocation) {
  for (const char* preset : {"smollm2-135m", "mixtral-8x7b", "qwen3-30b-a3b", "gpt-oss-120b", "deepseek-r1"}) {
    const ImportedModule module(open_model(preset), default_architecture(), 100);
    EXPECT_TRUE(mlir::succeeded(mlir::verify(*module))) << preset;
    std::set<std::string> names;
    (*module).walk([&](mlir::Operation* op) {
      const auto location = mlir::dyn_cast<mlir::NameLoc>(op->getLoc());
      ASSERT_TRUE(location) << preset << ": " << op->getName().getStringRef().str();
      names.insert(location.getName().str());
    });
    EXPECT_THAT(names, IsSupersetOf({"model", "network", "embed", "layers.3.q", "layers.3.add", "head", "sample"}));
  }
}

// Images store a checksum of the weights in this order.
TEST(Import, TensorsAreListedInAFixedOrder) {
  const std::string layer = "model.layers.0.";
  const std::string config = tiny_config("qwen3", R"({"num_hidden_layers": 1, "attention_bias": true})");
  std::vector<std::string> names = tensor_names(parse_config(config, ""));
  for (std::string& name : names) name.erase(0, name.starts_with(layer) ? layer.size() : 0);
  EXPECT_THAT(names,
              ElementsAre("model.embed_tokens.weight", "input_layernorm.weight", "post_attention_layernorm.weight",
                          "self_attn.q_norm.weight", "self_attn.k_norm.weight", "self_attn.q_proj.weight",
                          "self_attn.q_proj.bias", "self_attn.k_proj.weight", "self_attn.k_proj.bias",
                          "self_attn.v_proj.weight", "self_attn.v_proj.bias", "self_attn.o_proj.weight",
                          "self_attn.o_proj.bias", "mlp.gate_proj.weight", "mlp.up_proj.weight", "mlp.down_proj.weight",
                          "model.norm.weight", "lm_head.weight"));
}

}  // namespace
}  // namespace hardwire::testing
