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

TEST(CompilerTest, ErrorsGiveTheirPlace) {
  try {
    compile_glsl(program("#line 7 \"mine\"\nvoid main() { undeclared = 1; }"));
    FAIL() << "it compiled";
  } catch (const CompileError& error) {
    EXPECT_EQ(error.cause.file, "mine");
    EXPECT_EQ(error.cause.line, 7);
    EXPECT_TRUE(error.cause.message.starts_with("'undeclared'")) << error.cause.message;
  }
}

TEST(CompilerTest, KeyFollowsTheTextAndOnlyWhatItIncludes) {
  const auto key = [](const char* text, const char* inner, const char* other) {
    const std::array library{SourceFile{"outer.glsl", "#include \"inner.glsl\"\n"},
                             SourceFile{"inner.glsl", inner}, SourceFile{"other.glsl", other}};
    return compilation_key({"example", std::string("#include \"outer.glsl\"\n") + text, library});
  };
  EXPECT_NE(key("a", "b", "c"), key("edited", "b", "c"));
  EXPECT_NE(key("a", "b", "c"), key("a", "edited", "c"));
  EXPECT_EQ(key("a", "b", "c"), key("a", "b", "edited"));
}

}  // namespace
}  // namespace torch_vk::gpu
