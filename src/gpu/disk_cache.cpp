#include "gpu/disk_cache.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>
#include <tuple>
#include <vector>

#include "gpu/system.h"

namespace torch_vk::gpu {
namespace {

namespace fs = std::filesystem;

/// A file is this header and then the code. It holds the whole key, so names may collide.
std::string header(const std::string& key, std::string_view code) {
  const size_t checksum = std::hash<std::string_view>()(code);
  return key + std::string(reinterpret_cast<const char*>(&checksum), sizeof checksum);
}

bool is_cache_file(const fs::path& path) {
  return (path.extension() == ".kernel" || path.extension() == ".pipeline" ||
          path.extension() == ".draft") &&
         path.stem().string().find_first_not_of("0123456789") == std::string::npos;
}

}  // namespace

fs::path DiskCache::default_directory() {
  if (const char* chosen = std::getenv("TORCH_VK_CACHE_DIR")) {
    return chosen;
  }
  const fs::path caches = cache_folder();
  return caches.empty() ? caches : caches / "torch-vk";
}

fs::path DiskCache::file_for(const std::string& key) const {
  constexpr std::array kExtensions{".kernel", ".pipeline", ".tuning"};
  const char* extension = kExtensions.at(static_cast<size_t>(kind_));
  return directory_ / (std::to_string(std::hash<std::string>()(key)) + extension);
}

std::optional<std::string> DiskCache::load(const std::string& key) const {
  // Kernels can reach all of the process's device memory, so nobody else may supply them.
  if (directory_.empty() || !is_own_file(file_for(key))) {
    return std::nullopt;
  }
  std::ostringstream stream;
  stream << std::ifstream(file_for(key), std::ios::binary).rdbuf();
  const std::string contents = std::move(stream).str();
  const size_t header_bytes = key.size() + sizeof(size_t);
  if (contents.size() <= header_bytes) {
    return std::nullopt;
  }
  const std::string_view code = std::string_view(contents).substr(header_bytes);
  if (!contents.starts_with(header(key, code))) {
    return std::nullopt;
  }
  return std::string(code);
}

void DiskCache::store(const std::string& key, std::string_view code) const {
  if (directory_.empty()) {
    return;
  }
  std::error_code ignored;
  if (fs::create_directories(directory_, ignored)) {
    fs::permissions(directory_, fs::perms::owner_all, ignored);
  }
  // Renaming is atomic, so a racing process sees a whole file or none.
  const fs::path draft = directory_ / (std::to_string(std::random_device()()) + ".draft");
  std::ofstream file(draft, std::ios::binary);
  fs::permissions(draft, fs::perms::owner_read | fs::perms::owner_write, ignored);
  file << header(key, code) << code;
  file.close();
  if (file) {
    fs::rename(draft, file_for(key), ignored);
  }
  fs::remove(draft, ignored);
}

void DiskCache::trim(uint64_t max_bytes) const {
  std::error_code error;
  std::vector<std::tuple<fs::file_time_type, uint64_t, fs::path>> files;
  for (fs::directory_iterator file(directory_, error); !error && file != end(file);
       file.increment(error)) {
    std::error_code vanished;
    const uint64_t bytes = file->file_size(vanished);
    if (!vanished && is_cache_file(file->path())) {
      files.emplace_back(file->last_write_time(vanished), bytes, file->path());
    }
  }
  std::ranges::sort(files, std::greater());
  uint64_t total = 0;
  for (const auto& [time, bytes, path] : files) {
    total += bytes;
    if (total > max_bytes) {
      fs::remove(path, error);
    }
  }
}

}  // namespace torch_vk::gpu
