#include "gpu/compiler.h"

#include <gtest/gtest.h>

#include <array>

#include "gpu/error.h"

namespace torch_vk::gpu {
namespace {

constexpr std::array kLibrary{SourceFile{"answer.glsl", "int answer() { return 42; }\n"}};

Program program(const std::string& body) {
  return {"example", "#version 460\n#extension GL_GOOGLE_include_directive : require\n" + body,
          kLibrary};
}

testing::AssertionResult fails_with(const std::string& body, const std::string& expected) {
  try {
    compile_glsl(program(body));
  } catch (const Error& error) {
    const std::string_view message = error.what();
    return testing::AssertionResult(message.starts_with("kernel example") &&
                                    message.find(expected) != std::string_view::npos)
           << message;
  }
  return testing::AssertionFailure() << "it compiled";
}

TEST(CompilerTest, ResolvesIncludesAndMakesSpirv) {
  const Spirv spirv = compile_glsl(program("#include \"answer.glsl\"\nvoid main() { answer(); }"));
  EXPECT_EQ(spirv.at(0), 0x07230203);
}

TEST(CompilerTest, ErrorsNameTheKernelAndTheCause) {
  EXPECT_TRUE(fails_with("void main() { undeclared = 1; }", "undeclared"));
  EXPECT_TRUE(fails_with("#include \"absent.glsl\"\nvoid main() {}", "absent.glsl"));
  EXPECT_TRUE(fails_with("void not_main() {}", "entry point"));
  EXPECT_FALSE(compile_glsl(program("void main() {}")).empty());
}

TEST(CompilerTest, KeyFollowsTheTextAndTheLibrary) {
  const Program original = program("void main() {}");
  EXPECT_EQ(compilation_key(original), compilation_key(program("void main() {}")));
  EXPECT_NE(compilation_key(original), compilation_key(program("void main() { return; }")));

  const std::array edited{SourceFile{"answer.glsl", "int answer() { return 43; }\n"}};
  EXPECT_NE(compilation_key(original), compilation_key({original.name, original.text, edited}));
}

}  // namespace
}  // namespace torch_vk::gpu
