#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace torch_vk::gpu {

/// Compiled kernels and tuning tables, a file each. The cache is disposable: whatever is wrong with
/// it counts as a miss. An empty directory name turns it off.
class DiskCache {
 public:
  static constexpr uint64_t kMaxBytes = uint64_t{512} << 20;

  enum class Kind : uint8_t { Spirv, Pipeline, Tuning };

  explicit DiskCache(std::filesystem::path directory, Kind kind = Kind::Spirv)
      : directory_(std::move(directory)), kind_(kind) {}

  /// TORCH_VK_CACHE_DIR, or torch-vk in the user's cache directory.
  static std::filesystem::path default_directory();

  std::optional<std::string> load(const std::string& key) const;
  void store(const std::string& key, std::string_view code) const;
  /// Removes the oldest compiled kernels until the rest fit. Other files are left alone.
  void trim(uint64_t max_bytes) const;

 private:
  std::filesystem::path file_for(const std::string& key) const;

  std::filesystem::path directory_;
  Kind kind_;
};

}  // namespace torch_vk::gpu
