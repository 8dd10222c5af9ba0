// Networks that are not shaped like Llama. The interpreter, the quantiser and eval know them only from their IR.
#include <gmock/gmock.h>

#include <memory>
#include <string>
#include <vector>

#include "compiler/emit/compile.h"
#include "compiler/import/decoder.h"
#include "compiler/import/family.h"
#include "compiler/import/seeded.h"
#include "compiler/interpret/reference.h"
#include "compiler/quantize/text.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"
#include "tools/eval/breakdown.h"

namespace hardwire::testing {
namespace {

// Layer 0 is Llama's. Layer 1 has another head size and RoPE table, and no MLP. Layers 2 and 3 have no attention, share
// one MLP, and norm its output before the add. Layer 3 also adds a SwiGLU's result, which must therefore stay wide.
class Mixed : public Decoder {
  using Decoder::Decoder;

  Value layer(Value stream) override {
    if (net_.layer() == 0) return Decoder::layer(stream);
    const Value normed = net_.norm(stream, gain_at("norm", "input_layernorm", 64));
    if (net_.layer() == 1) return net_.add(stream, narrow_attention(normed));
    if (net_.layer() == 2) {
      const Mlp matrices = mlp_at("mlp", 64);
      shared_ = {net_.matrix("gate", matrices.gate), net_.matrix("up", matrices.up),
                 net_.matrix("down", matrices.down)};
    }
    const Value gate = net_.linear(normed, shared_[0]);
    const Value hidden = net_.swiglu(gate, net_.linear(normed, shared_[1]));
    const Value update = net_.linear(hidden, shared_[2]);
    stream = net_.add(stream, net_.norm(update, gain_at("post_norm", "post_layernorm", 64)));
    return net_.layer() == 3 ? net_.add(stream, hidden) : stream;
  }

  Value narrow_attention(Value normed) {
    const Constant table = net_.rope_table("rope", std::vector{0.5, 0.2, 0.05, 0.001});
    const Value query = net_.rope(net_.linear(normed, "q", linear_at("q_proj", 32, 64)), table);
    const Value key = net_.rope(net_.linear(normed, "k", linear_at("k_proj", 8, 64)), table);
    const Value value = net_.linear(normed, "v", linear_at("v_proj", 8, 64));
    const Value attended = net_.attention(query, key, value, {.head_dim = 8, .scale = 0.3, .window = 20});
    return net_.linear(attended, "o", linear_at("o_proj", 64, 32));
  }

  std::vector<Constant> shared_;
};

// Llama with fused tensors: both gains of a layer are in one tensor, and gate and up lie corner to corner in another.
class Fused : public Decoder {
  using Decoder::Decoder;

  Value layer(Value stream) override {
    const auto norm = [&](const std::string& name, int first) {
      return net_.norm(stream, net_.gain(name, {in_layer("gains"), 64, shape_.norm_epsilon, first}));
    };
    stream = net_.add(stream, attention(norm("attention_norm", 0)));
    Mlp matrices = mlp_at("mlp", 160);
    matrices.gate = matrices.up = linear_at("mlp.gate_up", 160, 64, /*has_bias=*/true);
    matrices.up.first_row = 160;
    matrices.up.first_column = 64;
    return net_.add(stream, mlp(norm("ffn_norm", 64), matrices));
  }
};

// The second layer reads the embedding as well as the first layer's result.
class Skipping : public Decoder {
  using Decoder::Decoder;

  Value embed() override { return embedding_ = Decoder::embed(); }
  Value layer(Value stream) override { return net_.add(Decoder::layer(stream), embedding_); }

  Value embedding_;
};

// A tiny Llama's config, with seeded weights, for another graph.
template <typename Network>
Model seeded_as(const char* model_type, const std::string& keys = "") {
  if (find_family(model_type) == nullptr) {
    add_family({model_type, "Test", find_family("llama")->read, build_decoder<Network>});
  }
  return seeded_model(
      tiny_config("llama", R"({"max_position_embeddings": 64, )" + keys + R"("model_type": ")" + model_type + "\"}"));
}

class OtherNetworks : public ::testing::Test {
 protected:
  void SetUp() override { options_.work_folder = folder_ / "work"; }

  // The chip's integers are an independent check of the interpreter.
  Breakdown chip_loss(const Model& model, const Recipe& recipe) {
    const Design design = lower(model, arch_, recipe);
    write_rom(design, model, options_, folder_ / "rom");
    ThreadPool pool;
    return measure_breakdown(design, Rom(folder_ / "rom", design.program), Checkpoint(model),
                             sample_text(model, 1, 12345, pool));
  }

  TempFolder folder_;
  Architecture arch_ = default_architecture({"weights.bits=8", "weights.high_bits=8"});
  QuantizeOptions options_;
};

TEST_F(OtherNetworks, UnlikeLayersRunAndQuantiseInEveryBasisThatIsRight) {
  const Model model = seeded_as<Mixed>("mixed", R"("num_hidden_layers": 4, )");
  EXPECT_TRUE(graph_of(model.shape, {.fold_gains = true}));
  EXPECT_FALSE(graph_of(model.shape, {.fold_gains = true, .rotate = true}));
  // The first obstacle is a gain that cannot fold, because layer 3 shares the matrices after it.
  EXPECT_THAT(refusal([&] { lower(model, arch_, {true, true}); }),
              ::testing::HasSubstr("layers.2.norm: the residual stream cannot be rotated"));

  const Recipe chosen = choose_recipe(model, arch_, options_);
  EXPECT_FALSE(chosen.rotate);
  EXPECT_EQ(chosen.most_sensitive.size(), 7 + 4 + 3 + 2);
  for (const QuantizeMethod method : {QuantizeMethod::kNearest, QuantizeMethod::kCalibrated}) {
    options_.method = method;
    for (const Recipe& recipe : {Recipe{}, Recipe{true}}) {
      const Breakdown loss = chip_loss(model, recipe);
      EXPECT_LT(loss.kl_divergence, 0.005);
      EXPECT_LT(loss.weights, 0.005);
      EXPECT_LT(loss.tables, 1e-5);
      EXPECT_GT(loss.activations, loss.tables);
      EXPECT_GT(loss.kv, loss.tables);
      for (const LayerLoss& layer : loss.layers) EXPECT_LT(layer.stream_error, 0.05) << layer.name;
    }
  }
}

TEST_F(OtherNetworks, SlicesOfFusedTensorsActAsTheSeparateTensorsWould) {
  const Model fused = seeded_as<Fused>("fused", R"("mlp_bias": true, )");
  const Checkpoint whole(fused);
  Model separate = parse_config(tiny_config("llama", R"({"mlp_bias": true})"), "");
  const auto source = std::make_shared<MemorySource>();
  for (const TensorShape& tensor : separate.tensors) {
    const auto has = [&](const char* part) { return tensor.name.find(part) != std::string::npos; };
    const std::string layer = tensor.name.substr(0, std::string("model.layers.0.").size());
    std::string name = tensor.name;
    if (has("layernorm")) name = layer + "gains";
    if (has("gate_proj") || has("up_proj")) name = layer + (has(".bias") ? "mlp.gate_up.bias" : "mlp.gate_up.weight");
    // A fused tensor is twice as large in each dimension, and the second part ends where the tensor ends.
    const Floats stored = whole.read(name);
    const int64_t stride = name == tensor.name ? tensor.columns : 2 * tensor.columns;
    const int64_t extent = (tensor.rows - 1) * stride + tensor.columns;
    const int64_t first = has("post_attention") || has("up_proj") ? std::ssize(stored) - extent : 0;
    Floats values;
    for (int64_t i = 0; i < tensor.elements(); ++i) {
      values.push_back(stored[first + i / tensor.columns * stride + i % tensor.columns]);
    }
    source->set(tensor.name, tensor.extents(), values);
  }
  separate.source = source;
  const std::vector<int> tokens = {1, 50, 60, 70};
  EXPECT_EQ(Reference(whole).forward(tokens), Reference(Checkpoint(separate)).forward(tokens));
  EXPECT_EQ(count_weights(fused.shape).parameters, count_weights(separate.shape).parameters);
  for (const Recipe& recipe : {choose_recipe(fused, arch_, options_), Recipe{true}}) {
    EXPECT_LT(chip_loss(fused, recipe).kl_divergence, 0.005);
  }
}

TEST_F(OtherNetworks, AValueThatSkipsALayerIsRefusedByName) {
  EXPECT_THAT(refusal([] { Reference(Checkpoint(seeded_as<Skipping>("skipping"))); }),
              ::testing::HasSubstr("layers.1.add: reads embed, but only the residual stream"));
}

}  // namespace
}  // namespace hardwire::testing
