#include "gpu/system.h"

#ifdef _WIN32
#include <io.h>
#include <process.h>
#include <windows.h>
#else
#include <dlfcn.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>
#endif

#include <cstdio>
#include <cstdlib>

#include "gpu/environment.h"

namespace torch_vk::gpu {
namespace {

using Path = std::filesystem::path;
using Body = std::function<void()>;

constexpr unsigned kStackBytes = 16U << 20;

}  // namespace

#ifdef _WIN32

void* load_function(const Path& library, const char* name) {
  // Not from the working folder, where anybody may have left a library.
  const HMODULE handle = LoadLibraryExW(library.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  return handle != nullptr ? reinterpret_cast<void*>(GetProcAddress(handle, name)) : nullptr;
}

Path own_folder() {
  HMODULE self = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, L"", &self);
  std::wstring name(UNICODE_STRING_MAX_CHARS, L'\0');
  name.resize(GetModuleFileNameW(self, name.data(), UNICODE_STRING_MAX_CHARS));
  return Path(name).parent_path();
}

Path cache_folder() {
  const wchar_t* folder = _wgetenv(L"LOCALAPPDATA");
  return folder != nullptr ? folder : L"";
}

/// A file takes the rights of its folder, and the usual one is private.
bool is_own_file(const Path& path) {
  std::error_code missing;
  return std::filesystem::is_regular_file(std::filesystem::symlink_status(path, missing));
}

void set_default_variable(const char* name, const char* value) {
  if (std::getenv(name) == nullptr) {
    _putenv_s(name, value);
  }
}

void call_in_forked_children(void (* /*function*/)()) {}

bool errors_go_to_terminal() { return _isatty(_fileno(stderr)) != 0; }

std::shared_ptr<void> start_deep_thread(Body function) {
  const auto body = std::make_shared<Body>(std::move(function));
  const auto enter = [](void* given) -> unsigned {
    (*static_cast<Body*>(given))();
    return 0;
  };
  const auto thread = reinterpret_cast<HANDLE>(_beginthreadex(
      nullptr, kStackBytes, enter, body.get(), STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr));
  if (thread == nullptr) {
    return nullptr;
  }
  return {body.get(), [thread, body](void* /*body*/) {
            WaitForSingleObject(thread, INFINITE);
            CloseHandle(thread);
          }};
}

#else

void* load_function(const Path& library, const char* name) {
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  return handle != nullptr ? dlsym(handle, name) : nullptr;
}

Path own_folder() {
  Dl_info self{};
  return dladdr(&kStackBytes, &self) != 0 ? Path(self.dli_fname).parent_path() : Path();
}

Path cache_folder() {
  if (const std::string_view caches = environment("XDG_CACHE_HOME"); !caches.empty()) {
    return caches;
  }
  const char* home = std::getenv("HOME");
  return home != nullptr ? Path(home) / ".cache" : Path();
}

bool is_own_file(const Path& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

void set_default_variable(const char* name, const char* value) {
  setenv(name, value, /*overwrite=*/0);
}

void call_in_forked_children(void (*function)()) { pthread_atfork(nullptr, nullptr, function); }

bool errors_go_to_terminal() { return isatty(STDERR_FILENO) == 1; }

/// macOS gives a std::thread only 512 KiB.
std::shared_ptr<void> start_deep_thread(Body function) {
  const auto body = std::make_shared<Body>(std::move(function));
  const auto enter = [](void* given) -> void* {
    (*static_cast<Body*>(given))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_t thread{};
  const int failure = pthread_create(&thread, &attributes, enter, body.get());
  pthread_attr_destroy(&attributes);
  if (failure != 0) {
    return nullptr;
  }
  return {body.get(), [thread, body](void* /*body*/) { pthread_join(thread, nullptr); }};
}

#endif

}  // namespace torch_vk::gpu
