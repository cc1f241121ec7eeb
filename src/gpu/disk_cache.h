#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "gpu/compiler.h"

namespace torch_vk::gpu {

/// Compiled kernels, a file each. The cache is disposable: whatever is wrong with it counts as a
/// miss. An empty directory name turns it off.
class DiskCache {
 public:
  static constexpr uint64_t kMaxBytes = uint64_t{512} << 20;

  explicit DiskCache(std::filesystem::path directory) : directory_(std::move(directory)) {}

  /// TORCH_VK_CACHE_DIR, or torch-vk in the user's cache directory.
  static std::filesystem::path default_directory();

  std::optional<Spirv> load(const std::string& key) const;
  void store(const std::string& key, const Spirv& spirv) const;
  /// Removes the oldest kernels until the rest fit. Other files are left alone.
  void trim(uint64_t max_bytes) const;

 private:
  std::filesystem::path file_for(const std::string& key) const;

  std::filesystem::path directory_;
};

}  // namespace torch_vk::gpu
