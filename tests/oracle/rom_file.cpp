// Reads the ROM file as the manual lays it out.
#include <fstream>
#include <nlohmann/json.hpp>

#include "tests/oracle/notation.h"

namespace hardwire::oracle {
namespace {

class RomFile {
 public:
  explicit RomFile(const std::filesystem::path& path) : bytes_(std::filesystem::file_size(path), '\0') {
    std::ifstream(path, std::ios::binary).read(bytes_.data(), std::ssize(bytes_));
    data_start_ = 8 + integer_at(0, 8);
    header_ = nlohmann::json::parse(bytes_.substr(8, data_start_ - 8));
    require(header_.at("__metadata__").at("hardwire_rom") == "1", "the format's version is 1");
  }

  Values tensor(const std::string& name, const std::string& type, const Values& shape) const {
    const nlohmann::json& entry = header_.at(name);
    require(entry.at("dtype") == type && entry.at("shape") == shape, "a tensor's type and shape");
    const auto offsets = entry.at("data_offsets").get<Values>();
    require((data_start_ + offsets[0]) % 64 == 0, "a tensor starts on a multiple of 64 bytes");
    const int width = std::stoi(type.substr(1)) / 8;
    Values values;
    for (int64_t at = offsets[0]; at < offsets[1]; at += width) {
      const int64_t value = integer_at(data_start_ + at, width);
      values.push_back(type == "U8" ? value & 255 : value);
    }
    return values;
  }

  std::vector<Scaler> factors(const std::string& owner, int count) const {
    const Values pairs = tensor(owner + ".factors", "I16", {count, 2});
    std::vector<Scaler> factors;
    for (size_t i = 0; i < pairs.size(); i += 2)
      factors.push_back({static_cast<int>(pairs[i]), static_cast<int>(pairs[i + 1])});
    return factors;
  }

 private:
  int64_t integer_at(int64_t offset, int width) const {
    Int value = 0;
    for (int i = 0; i < width; ++i) value += static_cast<uint8_t>(bytes_.at(offset + i)) * power(Int{8} * i);
    return static_cast<int64_t>(fits(value, 8 * width) ? value : value - power(Int{8} * width));
  }

  std::string bytes_;
  int64_t data_start_ = 0;
  nlohmann::json header_;
};

// The code at column c of a group and row r of a panel, in the b-bit plane that starts at line `first`.
int64_t code_at(const Values& codes, int64_t first, int b, int r, int c) {
  const auto byte = [&](int line) { return codes.at((first + line) * 64 + (4 * r + c % 4)); };
  const int q = c >> 2, n = 8 / b;
  if (q < n * b) return (byte(q / n) >> (b * (q % n))) % (1 << b);
  return (byte(q - 6) >> 6) + 4 * ((byte(2) >> q) % 2);
}

Rows read_matrix(const RomFile& file, const Matrix& matrix) {
  const int64_t panels = (matrix.rows + 15) / 16, groups = (matrix.columns + 31) / 32;
  const int all_rows = matrix.copies * matrix.rows;
  int64_t lines = 0;
  for (const int bits : matrix.planes) lines += bits;
  const Values levels = file.tensor(matrix.name + ".levels", "I8", {std::ssize(matrix.planes), 16});
  const Values codes = file.tensor(matrix.name + ".codes", "U8", {matrix.copies * panels, groups, lines, 64});
  const Values scales = file.tensor(matrix.name + ".scales", "I8", {matrix.copies * panels, groups, 16});
  const std::vector<Scaler> factors = file.factors(matrix.name, all_rows);
  const Values biases =
      matrix.from.bias.empty() ? Values(all_rows) : file.tensor(matrix.name + ".biases", "I64", {all_rows});

  Rows rows;
  for (int index = 0; index < all_rows; ++index) {
    const int copy = index / matrix.rows, r = index % matrix.rows;
    Row row{.factor = factors[index], .bias = biases[index]};
    for (int c = 0; c < matrix.columns; ++c) {
      const int64_t group = (copy * panels + r / 16) * groups + c / 32;
      if (c % 32 == 0) row.scales.push_back(static_cast<int>(scales[group * 16 + r % 16]));
      int64_t weight = 0, line = group * lines;
      for (size_t p = 0; p < matrix.planes.size(); line += matrix.planes[p++])
        weight += levels[16 * p + code_at(codes, line, matrix.planes[p], r % 16, c % 32)];
      require(fits(weight, 8) && fits(row.scales.back(), 6), "a weight is s8, and a scale s6");
      row.weights.push_back(static_cast<int>(weight));
    }
    rows.push_back(row);
  }
  return rows;
}

}  // namespace

Constants read_rom(const std::filesystem::path& file, const Program& program) {
  const RomFile rom(file);
  Constants constants;
  for (const Matrix& matrix : program.matrices) constants.matrices.push_back(read_matrix(rom, matrix));
  for (const Gain& gain : program.gains) {
    constants.gains.push_back({rom.factors(gain.name, gain.width), rom.tensor(gain.name + ".epsilon", "I64", {1})[0]});
    require(gain.of_norm || constants.gains.back().epsilon == 0, "a gain that no norm reads has no epsilon");
  }
  return constants;
}

}  // namespace hardwire::oracle
