#include "gpu/disk_cache.h"

#include <gtest/gtest.h>
#ifndef _WIN32
#include <sys/resource.h>
#include <unistd.h>
#endif

#include <csignal>
#include <fstream>
#include <random>
#include <thread>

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
  const std::string code_{"\3\2#\7\0\0\xff\r\n", 9};
};

TEST_F(DiskCacheTest, LoadsWhatWasStoredUnderTheKey) {
  EXPECT_EQ(cache_.load("key"), std::nullopt);
  cache_.store("key", code_);
  EXPECT_EQ(DiskCache(directory_).load("key"), code_);
  EXPECT_EQ(cache_.load("other"), std::nullopt);
  EXPECT_EQ(std::distance(fs::directory_iterator(directory_), {}), 1);
}

TEST_F(DiskCacheTest, KindsShareTheRoomButNoKeys) {
  const DiskCache pipelines(directory_, DiskCache::Kind::Pipeline);
  pipelines.store("key", code_);
  EXPECT_EQ(pipelines.load("key"), code_);
  EXPECT_EQ(cache_.load("key"), std::nullopt);
  cache_.trim(0);
  EXPECT_EQ(pipelines.load("key"), std::nullopt);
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

TEST_F(DiskCacheTest, IsPrivateAndDistrustsFilesThatOthersCanWrite) {
  cache_.store("key", code_);
  EXPECT_EQ(fs::status(directory_).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(only_file()).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  fs::permissions(only_file(), fs::perms::others_write, fs::perm_options::add);
  EXPECT_EQ(cache_.load("key"), std::nullopt);
}

#ifndef _WIN32
TEST_F(DiskCacheTest, FullDiskLeavesNothingBehind) {
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit full{8, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &full);
  cache_.store("key", code_);
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(fs::is_empty(directory_));
}

TEST_F(DiskCacheTest, ReadOnlyCacheServesWhatItHasAndKeepsIt) {
  constexpr uid_t kNobody = 65534;
  const uid_t user = geteuid();
  ASSERT_EQ(seteuid(user == 0 ? kNobody : user), 0);  // root may write anywhere
  cache_.store("old", code_);
  fs::permissions(directory_, fs::perms::owner_write, fs::perm_options::remove);
  cache_.store("new", code_);
  cache_.trim(0);
  EXPECT_EQ(cache_.load("old"), code_);
  EXPECT_EQ(cache_.load("new"), std::nullopt);
  fs::permissions(directory_, fs::perms::owner_all);
  ASSERT_EQ(seteuid(user), 0);
}
#endif

TEST_F(DiskCacheTest, TrimmingDropsTheOldestAndSparesOtherFiles) {
  cache_.store("old", code_);
  const uintmax_t size = fs::file_size(only_file());
  fs::last_write_time(only_file(), fs::last_write_time(only_file()) - std::chrono::hours(1));
  cache_.store("new", code_);
  std::ofstream(directory_ / "notes.kernel") << std::string(1000, 'x');
  cache_.trim(size);
  EXPECT_EQ(cache_.load("old"), std::nullopt);
  EXPECT_EQ(cache_.load("new"), code_);
  EXPECT_TRUE(fs::exists(directory_ / "notes.kernel"));
}

TEST_F(DiskCacheTest, RacingWritersNeverShowPartOfAFile) {
  const std::string large(1 << 16, 7);
  cache_.store("key", large);
  const auto race = [&] {
    for (int round = 0; round < 50; ++round) {
      DiskCache(directory_).store("key", large);
      EXPECT_EQ(cache_.load("key"), large);
    }
  };
  std::thread rival(race);
  race();
  rival.join();
}

TEST_F(DiskCacheTest, EmptyNameTurnsItOff) {
  const DiskCache off("");
  off.store("key", code_);
  EXPECT_EQ(off.load("key"), std::nullopt);
}

}  // namespace
}  // namespace torch_vk::gpu
