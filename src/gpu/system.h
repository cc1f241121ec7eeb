#pragma once

#include <filesystem>
#include <functional>
#include <memory>

// All that differs between operating systems.

namespace torch_vk::gpu {

/// Loads a library for good. Null if there is none, or if it lacks the function.
void* load_function(const std::filesystem::path& library, const char* name);

/// The folder of the library that holds this code.
std::filesystem::path own_folder();

/// The user's own, or empty.
std::filesystem::path cache_folder();

/// Whether it is a plain file that nobody else can have written.
bool is_own_file(const std::filesystem::path& path);

/// A value that is there already stays.
void set_default_variable(const char* name, const char* value);

void call_in_forked_children(void (*function)());

bool errors_go_to_terminal();

/// A thread with a stack for compilers, which recurse deeply. The last owner joins it.
/// Null if the system refuses.
std::shared_ptr<void> start_deep_thread(std::function<void()> function);

}  // namespace torch_vk::gpu
