#include "gpu/disk_cache.h"

#include <gtest/gtest.h>

#include <fstream>
#include <random>

namespace torch_vk::gpu {
namespace {

namespace fs = std::filesystem;

class DiskCacheTest : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(directory_); }

  fs::path only_file() const { return fs::directory_iterator(directory_)->path(); }

  const fs::path directory_ =
      fs::temp_directory_path() / ("torch-vk-" + std::to_string(std::random_device()()));
  const DiskCache cache_{directory_};
  const Spirv code_{0x07230203, 0, 0xffffffff, 0x0a0d};
};

TEST_F(DiskCacheTest, LoadsWhatWasStoredUnderTheKey) {
  EXPECT_EQ(cache_.load("key"), std::nullopt);
  cache_.store("key", code_);
  EXPECT_EQ(DiskCache(directory_).load("key"), code_);
  EXPECT_EQ(cache_.load("other"), std::nullopt);
  EXPECT_EQ(std::distance(fs::directory_iterator(directory_), {}), 1);
}

TEST_F(DiskCacheTest, EveryTruncationIsAMiss) {
  cache_.store("key", code_);
  for (uintmax_t size = fs::file_size(only_file()); size > 0; --size) {
    fs::resize_file(only_file(), size - 1);
    EXPECT_EQ(cache_.load("key"), std::nullopt) << size - 1 << " bytes";
  }
}

TEST_F(DiskCacheTest, EveryDamagedByteIsAMissUntilStoredAgain) {
  cache_.store("key", code_);
  const auto size = static_cast<std::streamoff>(fs::file_size(only_file()));
  for (std::streamoff offset = 0; offset < size; ++offset) {
    std::fstream file(only_file(), std::ios::in | std::ios::out | std::ios::binary);
    const int byte = file.seekg(offset).get();
    file.seekp(offset).put(static_cast<char>(byte ^ 1));
    file.close();
    EXPECT_EQ(cache_.load("key"), std::nullopt) << "byte " << offset;
    cache_.store("key", code_);
    EXPECT_EQ(cache_.load("key"), code_);
  }
}

TEST_F(DiskCacheTest, DirectoryInPlaceOfAFileIsAMiss) {
  cache_.store("key", code_);
  const fs::path file = only_file();
  fs::remove(file);
  fs::create_directory(file);
  cache_.store("key", code_);
  EXPECT_EQ(cache_.load("key"), std::nullopt);
}

TEST_F(DiskCacheTest, FileInPlaceOfTheDirectoryIsAMiss) {
  std::ofstream(directory_) << "in the way";
  cache_.store("key", code_);
  EXPECT_EQ(cache_.load("key"), std::nullopt);
}

TEST_F(DiskCacheTest, EmptyNameTurnsItOff) {
  const DiskCache off("");
  off.store("key", code_);
  EXPECT_EQ(off.load("key"), std::nullopt);
}

}  // namespace
}  // namespace torch_vk::gpu
