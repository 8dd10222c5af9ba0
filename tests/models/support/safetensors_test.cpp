#include "models/support/safetensors.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "models/support/hash.h"
#include "models/support/random.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;

std::span<const std::byte> bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

std::string framed(const std::string& header, size_t data_bytes = 0) {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), 8) + header + std::string(data_bytes, 'x');
}

std::string entry(const std::string& name, const std::string& shape, const std::string& offsets,
                  const std::string& dtype = "U8") {
  return '"' + name + R"(":{"dtype":")" + dtype + R"(","shape":[)" + shape + R"(],"data_offsets":[)" + offsets + "]}";
}

std::string opening(const std::filesystem::path& path, const std::string& contents) {
  write_file(path, contents);
  return refusal([&] { const SafetensorsFile file(path); });
}

void write_sample(const std::filesystem::path& path, size_t piece) {
  SafetensorsWriter writer(path, {{"z", "U8", {3}}, {"none", "F32", {0, 5}}, {"a", "I16", {2, 2}}, {"one", "I32", {}}},
                           {{"key", "value"}});
  const std::string_view data = "abc12345678WXYZ";
  for (size_t at = 0; at < data.size(); at += piece) writer.write(bytes_of(data.substr(at, piece)));
  writer.finish();
}

TEST(Safetensors, TensorsComeBackAlignedWhateverThePieces) {
  const TempFolder folder;
  write_sample(folder / "whole", 100);
  write_sample(folder / "pieces", 2);
  EXPECT_EQ(read_text(folder / "whole"), read_text(folder / "pieces"));

  const SafetensorsFile file(folder / "pieces");
  EXPECT_EQ(file.tensors().size(), 4);
  EXPECT_EQ(file.metadata().at("key"), "value");
  EXPECT_EQ(file.find("a")->shape, (std::vector<int64_t>{2, 2}));
  EXPECT_TRUE(file.find("none")->bytes.empty());
  EXPECT_EQ(file.find("absent"), nullptr);
  for (const auto& [name, data] : {std::pair{"z", "abc"}, {"a", "12345678"}, {"one", "WXYZ"}}) {
    const auto bytes = file.find(name)->bytes;
    file.release(bytes);
    EXPECT_TRUE(std::ranges::equal(bytes, bytes_of(data))) << name;
    EXPECT_EQ(reinterpret_cast<uintptr_t>(bytes.data()) % 64, 0) << name;
  }
}

TEST(Safetensors, EachKindOfDamageIsNamed) {
  const TempFolder folder;
  const std::string a = entry("a", "4", "0,4");
  const std::pair<std::string, const char*> cases[] = {
      {framed("{" + a + "}", 4), "accepted"},
      {"", "cut off after 0 bytes"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "git lfs pull"},
      {"GGUF and the rest", "a GGUF file"},
      {"PK\3\4 and the rest", "zip archive"},
      {"<html>Not found</html>", "the limit is 100,000,000"},
      {framed("{" + a + "}").substr(0, 20), "cut off inside its header"},
      {framed("{" + a + "}", 3), "cut off: a ends at byte 4"},
      {framed("{" + a + "}", 6), "2 bytes follow"},
      {framed("{" + a, 4), "its header is not valid JSON"},
      {framed("[]"), "not a JSON object"},
      {framed(std::string(100000, '[')), "nests more than 3 levels"},
      {framed("{" + a + "," + a + "}", 4), "names a twice"},
      {framed(R"({"a":{"dtype":"U8","dtype":"I8"}})"), "names dtype twice"},
      {framed(R"({"a":3})"), "a has no dtype"},
      {framed(R"({"\u001b[2J":3})"), "?[2J has no dtype"},
      {framed(R"({"__metadata__":{"n":1}})"), "not a map of strings"},
      {framed("{" + a + "," + entry("b", "4", "2,6") + "}", 6), "b overlaps"},
      {framed("{" + a + "," + entry("b", "4", "5,9") + "}", 9), "gap before b"},
      {framed("{" + entry("a", "4", "0,4", "Q4") + "}", 4), "unknown dtype Q4"},
      {framed("{" + entry("a", "4", "0,4", "F32") + "}", 4), "do not span the 16 bytes"},
      {framed("{" + entry("a", "4", "4,0") + "}", 4), "do not span"},
      {framed("{" + entry("a", "4", "0") + "}", 4), "do not span"},
      {framed("{" + entry("a", "-4", "0,4") + "}", 4), "shape of a is not a list of sizes"},
      {framed("{" + entry("a", "4", "18446744073709551612,0") + "}", 4), "data_offsets of a is not a list"},
      {framed("{" + entry("a", "4294967296,4294967296", "0,0") + "}"), "overflows"},
  };
  for (const auto& [contents, message] : cases) EXPECT_THAT(opening(folder / "f", contents), HasSubstr(message));
}

TEST(Safetensors, AnyChangedHeaderByteGivesAFileOrAnInputError) {
  const TempFolder folder;
  write_sample(folder / "f", 100);
  const std::string good = read_text(folder / "f");
  Random random(1);
  int refused = 0;
  for (size_t at = 0; at < good.rfind('}'); ++at) {
    std::string bad = good;
    bad[at] = "019-[]{}\",e\xff"[random.between(0, 11)];
    refused += opening(folder / "f", bad) == "accepted" ? 0 : 1;
  }
  EXPECT_GT(refused, 200);
}

TEST(Safetensors, UnfinishedFileIsRemoved) {
  const TempFolder folder;
  {
    SafetensorsWriter writer(folder / "f", {{"a", "U8", {2}}});
    writer.write(bytes_of("1"));
    EXPECT_THROW(writer.finish(), std::logic_error);
    EXPECT_THROW(writer.write(bytes_of("23")), std::logic_error);
  }
  EXPECT_FALSE(std::filesystem::exists(folder / "f"));
}

TEST(Safetensors, FullDiskSaysHowMuchRoomIsNeeded) {
  if (!std::filesystem::is_character_file("/dev/full")) GTEST_SKIP() << "there is no /dev/full";
  const TempFolder folder;
  std::filesystem::create_symlink("/dev/full", folder / "f");
  EXPECT_THAT(refusal([&] { write_sample(folder / "f", 100); }), HasSubstr("make room for 132 bytes"));
  EXPECT_THAT(refusal([&] { write_sample(folder / "no" / "f", 100); }), HasSubstr("cannot write"));
}

TEST(Hash, FileAndBytesAgree) {
  const TempFolder folder;
  EXPECT_EQ(hash_text(""), "2d06800538d394c2");  // XXH3's own test vector.
  std::string text(700001, 'a');
  write_file(folder / "f", text);
  EXPECT_EQ(hash_file(folder / "f"), hash_text(text));
  text.back() = 'b';
  EXPECT_NE(hash_file(folder / "f"), hash_text(text));
  EXPECT_THAT(refusal([&] { hash_file(folder / "absent"); }), HasSubstr("cannot read"));
  EXPECT_THAT(refusal([&] { hash_file(folder.path()); }), HasSubstr("cannot read"));
}

}  // namespace
}  // namespace hardwire::testing
