// Edits that leave a model's function as it is, and make one channel far larger or smaller than the rest.
#include <gmock/gmock.h>

#include <map>

#include "compiler/emit/compile.h"
#include "compiler/import/seeded.h"
#include "compiler/quantize/text.h"
#include "tests/support/files.h"
#include "tools/eval/evaluate.h"

namespace hardwire {
namespace {

// In every layer of a Llama with biases, whose heads have 16 channels, and whose KV heads each serve two queries.
class Edit {
 public:
  explicit Edit(Model model) : model_(std::move(model)) {
    const Checkpoint checkpoint(model_);
    for (const TensorShape& tensor : model_.tensors) values_[tensor.name] = checkpoint.read(tensor.name);
  }

  Edit& rows(const std::string& module, const std::vector<int>& which, float factor) {
    return each(module, [&](std::vector<float>& weights, std::vector<float>& bias) {
      const size_t columns = weights.size() / bias.size();
      for (const int row : which) {
        bias[row] *= factor;
        for (float& weight : std::span(weights).subspan(row * columns, columns)) weight *= factor;
      }
    });
  }

  Edit& columns(const std::string& module, const std::vector<int>& which, float factor) {
    return each(module, [&](std::vector<float>& weights, const std::vector<float>& bias) {
      const size_t width = bias.empty() ? weights.size() : weights.size() / bias.size();
      for (const int column : which) {
        for (size_t at = column; at < weights.size(); at += width) weights[at] *= factor;
      }
    });
  }

  Edit& each(const std::string& module, const std::function<void(std::vector<float>&, std::vector<float>&)>& change) {
    for (int layer = 0; layer < model_.shape.layers; ++layer) {
      const std::string name = "model.layers." + std::to_string(layer) + "." + module;
      change(values_.at(name + ".weight"), values_[name + ".bias"]);
    }
    return *this;
  }

  Model model() {
    const auto source = std::make_shared<MemorySource>();
    for (const TensorShape& tensor : model_.tensors)
      source->set(tensor.name, tensor.extents(), values_.at(tensor.name));
    model_.source = source;
    return model_;
  }

 private:
  Model model_;
  std::map<std::string, std::vector<float>> values_;
};

class Outliers : public ::testing::TestWithParam<QuantizeMethod> {
 protected:
  double kl(const Model& model) const {
    const testing::TempFolder folder;
    const QuantizeOptions options{.method = GetParam(), .tokens = 1024};
    const Image image = compile(model, default_architecture({"weights.bits=8"}), {options}, folder / "chip").image;
    const Rom rom(image.rom_file(), image.design.program);
    return measure_accuracy(image.design, rom, Checkpoint(model), windows_).kl_divergence.mean;
  }

  // With so large a theta, the slowest RoPE pair hardly turns, as in Qwen2.5.
  const Model plain_ =
      seeded_model(tiny_config("llama", R"({"attention_bias": true, "mlp_bias": true, "rope_theta": 1e9})"));
  ThreadPool pool_;
  const std::vector<Window> windows_ =
      cut_windows(sample_text(plain_, 2, 12345, pool_), {}, sequence_length(plain_.shape));
  const double limit_ = 1.5 * kl(plain_);
};

TEST_P(Outliers, AChannelOfAnySizeCostsNoAccuracy) {
  for (const float up : {300.0F, 1 / 300.0F}) {
    const float down = 1 / up;
    EXPECT_LT(kl(Edit(plain_).rows("mlp.up_proj", {7}, up).columns("mlp.down_proj", {7}, down).model()), limit_);
    EXPECT_LT(kl(Edit(plain_).rows("self_attn.v_proj", {3}, up).columns("self_attn.o_proj", {3, 19}, down).model()),
              limit_);
    EXPECT_LT(
        kl(Edit(plain_).rows("self_attn.k_proj", {1, 9}, up).rows("self_attn.q_proj", {1, 9, 17, 25}, down).model()),
        limit_);
    EXPECT_LT(kl(Edit(plain_)
                     .columns("post_attention_layernorm", {5}, up)
                     .columns("mlp.up_proj", {5}, down)
                     .columns("mlp.gate_proj", {5}, down)
                     .model()),
              limit_);
  }
}

TEST_P(Outliers, ALargeBiasOnKeysOrValuesCostsNoAccuracy) {
  const auto add_to = [](int row) { return [=](auto& /*weights*/, auto& bias) { bias[row] += 300; }; };
  EXPECT_LT(kl(Edit(plain_).each("self_attn.k_proj", add_to(7)).each("self_attn.k_proj", add_to(31)).model()), limit_);
  const auto take_back = [](auto& weights, auto& bias) {
    for (size_t row = 0; row < bias.size(); ++row) bias[row] -= 300 * (weights[row * 64 + 3] + weights[row * 64 + 19]);
  };
  EXPECT_LT(kl(Edit(plain_).each("self_attn.v_proj", add_to(3)).each("self_attn.o_proj", take_back).model()), limit_);
}

INSTANTIATE_TEST_SUITE_P(, Outliers, ::testing::Values(QuantizeMethod::kNearest, QuantizeMethod::kCalibrated),
                         [](const auto& test) {
                           return test.param == QuantizeMethod::kNearest ? "Nearest" : "Calibrated";
                         });

}  // namespace
}  // namespace hardwire
