#include "gpu/compiler.h"

#include <glslang/Include/glslang_c_interface.h>
#include <glslang/Public/resource_limits_c.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <memory>
#include <mutex>
#include <regex>

#include "gpu/environment.h"
#include "gpu/error.h"
#include "gpu/soft_float64.h"

namespace torch_vk::gpu {
namespace {

using Library = std::span<const SourceFile>;

glsl_include_result_t* open_include(void* library, const char* name, const char* /*includer*/,
                                    size_t /*depth*/) {
  const Library files = *static_cast<const Library*>(library);
  const auto file = std::ranges::find(files, name, &SourceFile::name);
  if (file == files.end()) {
    static constexpr std::string_view kMissing = "no such file";
    return new glsl_include_result_t{"", kMissing.data(), kMissing.size()};
  }
  return new glsl_include_result_t{name, file->text.data(), file->text.size()};
}

int close_include(void* /*library*/, glsl_include_result_t* result) {
  delete result;
  return 0;
}

[[noreturn]] void fail(const Program& program, const char* log) {
  CompileError::Cause cause{.message = log};
  if (std::cmatch first;
      std::regex_search(log, first, std::regex(R"(ERROR: (\S+?):(\d+): (.*))"))) {
    cause = {first[1], std::stoll(first[2]), first[3]};
  }
  throw CompileError("kernel " + program.name + " does not compile:\n" + log, std::move(cause));
}

/// Adds the files that a text names, directly or not, and under any condition.
void find_includes(std::string_view text, Library library, std::vector<const SourceFile*>& found) {
  constexpr std::string_view kDirective = "include";
  for (size_t at = text.find(kDirective); at != std::string_view::npos;
       at = text.find(kDirective, at + 1)) {
    const size_t open = text.find_first_not_of(" \t", at + kDirective.size());
    const size_t close = text.find_first_of("\">", open + 1);
    if (open == std::string_view::npos || close == std::string_view::npos) {
      return;
    }
    const auto file =
        std::ranges::find(library, text.substr(open + 1, close - open - 1), &SourceFile::name);
    if (file != library.end() && std::ranges::find(found, &*file) == found.end()) {
      found.push_back(&*file);
      find_includes(file->text, library, found);
    }
  }
}

std::vector<const SourceFile*> includes_of(const Program& program) {
  std::vector<const SourceFile*> found;
  find_includes(program.text, program.library, found);
  return found;
}

/// glslang keeps only the last declaration of an execution mode, so ours list several widths of
/// float.
void separate_widths(Module& module) {
  auto& all = module.instructions;
  for (size_t i = 0; i < all.size(); ++i) {
    const auto& [op, words] = all[i];
    if (op == spv::Op::OpExecutionMode && words.size() > 3 &&
        words[1] >= static_cast<uint32_t>(spv::ExecutionMode::DenormPreserve)) {
      Instruction rest = all[i];
      rest.operands.erase(rest.operands.begin() + 2);
      all[i].operands.resize(3);
      all.insert(all.begin() + static_cast<ptrdiff_t>(i) + 1, rest);
    }
  }
}

Spirv finished(Module module, const Program& program) {
  separate_widths(module);
  if (program.soft_float64 != SoftFloat64::None) {
    soften_doubles(module, program.soft_float64);
  }
  // Names would survive translation to Metal, and ours may be those of its built-in functions.
  std::erase_if(module.instructions, [](const Instruction& instruction) {
    return instruction.op == spv::Op::OpName || instruction.op == spv::Op::OpMemberName;
  });
  return module.words();
}

}  // namespace

Spirv compile_glsl(const Program& program) {
  static std::once_flag initialised;
  std::call_once(initialised, glslang_initialize_process);

  Library library = program.library;
  const auto messages =
      static_cast<glslang_messages_t>(GLSLANG_MSG_SPV_RULES_BIT | GLSLANG_MSG_VULKAN_RULES_BIT);
  const glslang_input_t input{
      .language = GLSLANG_SOURCE_GLSL,
      .stage = GLSLANG_STAGE_COMPUTE,
      .client = GLSLANG_CLIENT_VULKAN,
      .client_version = GLSLANG_TARGET_VULKAN_1_2,
      .target_language = GLSLANG_TARGET_SPV,
      .target_language_version = GLSLANG_TARGET_SPV_1_5,
      .code = program.text.c_str(),
      .default_version = 460,
      .default_profile = GLSLANG_CORE_PROFILE,
      .messages = messages,
      .resource = glslang_default_resource(),
      .callbacks = {open_include, open_include, close_include},
      .callbacks_ctx = &library,
  };
  const std::unique_ptr<glslang_shader_t, decltype(&glslang_shader_delete)> shader(
      glslang_shader_create(&input), glslang_shader_delete);
  if (glslang_shader_preprocess(shader.get(), &input) == 0 ||
      glslang_shader_parse(shader.get(), &input) == 0) {
    fail(program, glslang_shader_get_info_log(shader.get()));
  }
  const std::unique_ptr<glslang_program_t, decltype(&glslang_program_delete)> linked(
      glslang_program_create(), glslang_program_delete);
  glslang_program_add_shader(linked.get(), shader.get());
  if (glslang_program_link(linked.get(), messages) == 0) {
    fail(program, glslang_program_get_info_log(linked.get()));
  }
  glslang_spv_options_t options{.disable_optimizer = true};  // the driver optimises anyway
  glslang_program_SPIRV_generate_with_options(linked.get(), GLSLANG_STAGE_COMPUTE, &options);
  Spirv spirv(glslang_program_SPIRV_get_size(linked.get()));
  glslang_program_SPIRV_get(linked.get(), spirv.data());
  return finished(Module(spirv), program);
}

std::string compilation_key(const Program& program) {
  glslang_version_t version{};
  glslang_get_version(&version);
  size_t library_hash = 0;
  for (const SourceFile* file : includes_of(program)) {
    library_hash = library_hash * 31 + std::hash<std::string_view>()(file->text);
  }
  // The first number counts the changes to what finished() does.
  return "1, glslang " + std::to_string(version.major) + "." + std::to_string(version.minor) + "." +
         std::to_string(version.patch) + ", library " + std::to_string(library_hash) + "\n" +
         program.text;
}

void dump_if_asked(const Program& program) {
  const std::filesystem::path folder = environment("TORCH_VK_DUMP_DIR");
  if (folder.empty()) {
    return;
  }
  const auto write = [](const std::filesystem::path& path, std::string_view text) {
    std::filesystem::create_directories(path.parent_path());
    if (!(std::ofstream(path) << text << std::flush)) {
      throw Error("TORCH_VK_DUMP_DIR: cannot write " + path.string());
    }
  };
  const std::string variant = std::to_string(std::hash<std::string>()(program.text));
  write(folder / (std::filesystem::path(program.name).stem().string() + "-" + variant + ".comp"),
        program.text);
  for (const SourceFile* file : includes_of(program)) {
    write(folder / file->name, file->text);
  }
}

}  // namespace torch_vk::gpu
