// A gpt-oss whose experts are stored in MXFP4, against what its ROM holds.
#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "compiler/import/seeded.h"
#include "models/numerics/rom.h"
#include "models/support/file.h"
#include "models/support/random.h"
#include "models/support/safetensors.h"
#include "tests/support/files.h"
#include "tools/api/compile.h"
#include "tools/api/internal.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;
using Bytes = std::vector<uint8_t>;

constexpr int kExperts = 4, kWidth = 64, kHidden = 96;

// The blocks and scales of one tensor, which has a row for each output of each expert.
struct Mxfp4 {
  int outputs = 0, inputs = 0;
  Bytes blocks, scales;

  // By the OCP's specification: a sign, two bits of exponent and one of mantissa, with the low half of a byte first.
  float at(int row, int column) const {
    const int index = row * inputs + column, code = blocks[index / 2] >> (index % 2 * 4) & 15;
    const int exponent = code >> 1 & 3, mantissa = code & 1;
    const double magnitude = exponent == 0 ? 0.5 * mantissa : std::ldexp(1 + 0.5 * mantissa, exponent - 1);
    return static_cast<float>(std::ldexp(code < 8 ? magnitude : -magnitude, scales[index / 32] - 127));
  }
};

class ExactGrid : public ::testing::Test {
 protected:
  // The groups of a row differ by up to 2^5, and some rows and groups hold only zeros or only one magnitude.
  ExactGrid() {
    Random random(7);
    for (const auto& [name, outputs, inputs] :
         {std::tuple("gate_up", 2 * kHidden, kWidth), {"down", kWidth, kHidden}}) {
      Mxfp4& tensor = stored[name] = {outputs, inputs};
      for (int group = 0; group < kExperts * outputs * inputs / 32; ++group) {
        tensor.scales.push_back(random.between(117, 122));
        const int mask = std::array{0, 0x88, 0x99, 0xbb, 0xff, 0xff, 0xff, 0xff}[random.between(0, 7)];
        for (int byte = 0; byte < 16; ++byte) tensor.blocks.push_back(random.next() & mask);
      }
    }
  }

  api::CommandResult compile(const std::vector<std::string>& settings, const char* method = "nearest") {
    write_seeded_checkpoint(model, R"({"model_type": "gpt_oss", "num_hidden_layers": 1, "hidden_size": 64,
        "intermediate_size": 96, "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16, "vocab_size": 32,
        "max_position_embeddings": 16, "num_local_experts": 4, "num_experts_per_tok": 2, "bos_token_id": 1,
        "rope_scaling": {"rope_type": "default"}, "quantization_config": {"quant_method": "mxfp4"}})");
    std::filesystem::rename(model / "model.safetensors", folder / "floats");
    const SafetensorsFile floats(folder / "floats");
    std::vector<TensorInfo> tensors;
    std::vector<std::span<const std::byte>> contents;
    for (const auto& [name, tensor] : floats.tensors()) {
      if (!name.ends_with("_proj")) {
        tensors.push_back({name, tensor.dtype, tensor.shape});
        contents.push_back(tensor.bytes);
        continue;
      }
      const Mxfp4& packed = stored.at(name.ends_with("down_proj") ? "down" : "gate_up");
      tensors.push_back({name + "_blocks", "U8", {kExperts, packed.outputs, packed.inputs / 32, 16}});
      tensors.push_back({name + "_scales", "U8", {kExperts, packed.outputs, packed.inputs / 32}});
      for (const Bytes* bytes : {&packed.blocks, &packed.scales}) contents.push_back(std::as_bytes(std::span(*bytes)));
    }
    SafetensorsWriter writer(model / "model.safetensors", tensors, {}, 1);
    for (const auto bytes : contents) writer.write(bytes);
    writer.finish();
    warnings.clear();
    api::CommandResult result = api::compile({.model = model,
                                              .output = chip,
                                              .force = true,
                                              .architecture = {.set = settings},
                                              .method = method,
                                              .threads = 2},
                                             {.on_warning = [&](std::string_view warning) { warnings += warning; }});
    EXPECT_EQ(result.status, api::Status::kDone) << result.error;
    return result;
  }

  // The largest error of each of the experts' rows in ROM that has any. Gate and up alternate in their tensor.
  std::vector<float> row_errors() const {
    const Image image = api::open_chip(chip);
    const Rom rom(image.rom_file(), image.design.program);
    std::vector<float> errors;
    int rows = 0;
    for (int index = 0; index < std::ssize(image.design.program.matrices); ++index) {
      const Matrix& matrix = image.design.program.matrices[index];
      const bool is_down = matrix.name.ends_with("down");
      for (int row = 0; matrix.copies > 1 && row < matrix.stacked_rows(); ++row, ++rows) {
        std::vector<float> held(matrix.columns);
        rom.matrix(index, row / matrix.rows).unpack(row % matrix.rows, 1).decode_row(0, held);
        const int stored_row = is_down ? row : 2 * row + (matrix.name.ends_with("up") ? 1 : 0);
        float error = 0;
        for (int column = 0; column < matrix.columns; ++column)
          error =
              std::max(error, std::abs(held[column] - stored.at(is_down ? "down" : "gate_up").at(stored_row, column)));
        if (error > 0) errors.push_back(error);
      }
    }
    EXPECT_EQ(rows, kExperts * (2 * kHidden + kWidth));
    return errors;
  }

  TempFolder folder;
  const std::filesystem::path model = folder / "model", chip = folder / "chip";
  std::map<std::string, Mxfp4> stored;
  std::string warnings;
};

TEST_F(ExactGrid, FourBitsOrMoreHoldEveryWeightOnEitherLane) {
  for (const char* lane : {"weights.code_bits=3", "weights.code_bits=4"}) {
    for (const char* bits : {"weights.bits=4", "weights.bits=5", "weights.bits=8"}) {
      const api::CommandResult result = compile({lane, bits});
      EXPECT_THAT(row_errors(), ::testing::IsEmpty()) << lane << " " << bits;
      Json counts = result.json->at("rounding");
      counts.erase("share_by_bits");
      EXPECT_EQ(counts, Json::parse(R"({"kept_matrices": 3, "kept_weights": 73728,
          "inexact_rows": 0, "rounded_matrices": 7, "rounded_grid_matrices": 0})"));
      EXPECT_THAT(result.text, HasSubstr("kept exactly on MXFP4's grid: 3 of 10 matrices"));
      EXPECT_EQ(warnings, "");
    }
  }
}

TEST_F(ExactGrid, CalibrationStaysInTheCheckpointsBasis) {
  EXPECT_EQ(compile({"weights.bits=4"}, "calibrated").json->at("rounding").at("kept_matrices"), 3);
  EXPECT_THAT(row_errors(), ::testing::IsEmpty());
}

TEST_F(ExactGrid, ABudgetGivesTheGridFourBitsAndNoMore) {
  const api::CommandResult result = compile({"weights.budget_bits=7"}, "calibrated");
  EXPECT_EQ(result.json->at("rounding").at("kept_matrices"), 3);
  EXPECT_GT(result.json->at("rounding").at("share_by_bits").value("4", 0.0), 0.5);
  EXPECT_THAT(result.text, ::testing::Not(HasSubstr("trellis")));
}

TEST_F(ExactGrid, ThreeBitsSayWhatToSet) {
  const api::CommandResult result = compile({});
  EXPECT_THAT(result.text, HasSubstr("Weights  dequantised and rounded again"));
  EXPECT_THAT(warnings,
              HasSubstr("3 of its matrices on MXFP4's grid, which this chip rounds again; --set weights.bits=4"));
  EXPECT_GT(row_errors().size(), 500);
}

// A level of 1 at the scale 1 is 2^-5 of the step of the largest group, which here is half of 2^(125 - 127).
TEST_F(ExactGrid, RowsThatSpanTooMuchAreCountedAndRoundedToTheFinestStep) {
  Mxfp4& down = stored.at("down");
  for (const int row : {0, 100, 255}) {
    std::fill_n(&down.blocks[row * kHidden / 2], 32, 0x71);
    down.scales[row * 3] = 125;
    down.scales[row * 3 + 1] = 119;
  }
  const api::CommandResult result = compile({"weights.bits=4"});
  EXPECT_EQ(result.json->at("rounding").at("inexact_rows"), 3);
  EXPECT_THAT(result.text, HasSubstr("except 3 of their 1,024 rows"));
  EXPECT_THAT(row_errors(), ::testing::AllOf(::testing::SizeIs(3), ::testing::Each(::testing::Le(0x1p-9F))));
}

}  // namespace
}  // namespace hardwire::testing
