#pragma once

#include <string>

namespace torch_vk {

/// A string that lives for ever, so that its address can stand for it in a cache key.
class Literal {
 public:
  consteval Literal(const char* text) : text_(text) {}
  /// For text that is not known until the program runs. Each distinct one is kept for ever.
  static Literal interned(const std::string& text);

  const char* c_str() const { return text_; }
  bool operator==(const Literal&) const = default;

 private:
  explicit Literal(const std::string& kept) : text_(kept.c_str()) {}

  const char* text_;
};

}  // namespace torch_vk
