// Writes the GLSL side of a launch, so that host and kernel cannot disagree about arguments.

#include <sstream>
#include <string>

#include "kernel/arguments.h"
#include "kernel/description.h"
#include "kernel/dtypes.h"

namespace torch_vk {
namespace {

using Kind = Parameter::Kind;

/// Appends a pattern with each $ replaced by a name, and each @ by a dtype's suffix.
void emit(std::ostream& out, std::string_view pattern, std::string_view name,
          std::string_view suffix = {}) {
  for (const char letter : pattern) {
    if (letter == '$' || letter == '@') {
      out << (letter == '$' ? name : suffix);
    } else {
      out << letter;
    }
  }
}

class ProgramWriter {
 public:
  ProgramWriter(const Description& description, const gpu::Capabilities& capabilities)
      : source_(description.source), capabilities_(capabilities) {
    add_compute_type(description.dtype);
    for (const Parameter& parameter : description.parameters) {
      add(parameter);
    }
    if (description.may_fault) {
      defines_ << "#define MAY_FAULT 1\n";
      add_field("uint64_t", "fault_report");
    }
    if (description.full_subgroups) {
      defines_ << "#define SUBGROUP_SIZE " << capabilities.subgroup_size << '\n';
    }
    defines_ << "#define WORKGROUP_SIZE " << description.workgroup_size << '\n'
             << "#define LARGE_INDEX " << description.large_index << '\n'
             << "#define SPILLED_ARGUMENTS "
             << (packed_size(description) > capabilities.push_constant_bytes) << '\n';
  }

  gpu::SoftFloat64 soft_float64() const {
    return uses_float64_ ? capabilities_.soft_float64 : gpu::SoftFloat64::None;
  }

  std::string text() const {
    std::ostringstream text;
    text << "#version 460\n#extension GL_GOOGLE_include_directive : require\n"
         << "#define USES_FLOAT16 " << uses_float16_ << '\n'
         << "#define USES_FLOAT64 " << uses_float64_ << '\n'
         << "#define SOFT_FLOAT64 " << static_cast<int>(soft_float64()) << '\n'
         << "#define USES_COMPLEX " << uses_complex_ << '\n'
         << "#define FLOAT16_ROUNDING " << static_cast<int>(capabilities_.float16_rounding) << '\n'
         << "#define FLOAT32_PRESERVES_NAN " << capabilities_.float32_preserves_nan << '\n'
         << "#define FLOAT64_PRESERVES_NAN " << capabilities_.float64_preserves_nan << '\n'
         << "#define FLOAT32_ATOMIC_ADD " << capabilities_.float32_atomic_add << '\n'
         << defines_.str() << "#include \"glsl/prologue.glsl\"\n"
         << "struct Arguments {\n"
         << fields_.str() << "};\n#include \"glsl/arguments.glsl\"\n"
         << accessors_.str() << libraries_.str();
    if (source_.text) {
      text << source_.text->c_str();
    } else {
      text << "#include \"" << source_.name.c_str() << "\"\n";
    }
    return text.str();
  }

 private:
  void add(const Parameter& parameter) {
    const char* name = parameter.name;
    switch (parameter.kind) {
      case Kind::Number:
        defines_ << "#define " << name << ' ' << parameter.count << '\n';
        return;
      case Kind::Text:
        defines_ << "#define " << name << ' ' << parameter.text << '\n';
        return;
      case Kind::Library:
        libraries_ << "#include \"" << name << "\"\n";
        return;
      case Kind::Shaped:
      case Kind::Strided:
      case Kind::Buffer:
        add_tensor(parameter);
        break;
      case Kind::Constant:
        emit(accessors_,
             "#define $_stride(d) Index(0)\n#define load_$_at(i) args.$\n"
             "#define load4_$_at(i) T4(args.$)\n",
             name);
        [[fallthrough]];
      case Kind::Scalar:
        add_field(use(parameter.dtype).value, name);
        break;
      case Kind::Index:
        add_field("Index", name);
        break;
      case Kind::Indices:
        add_array("Index", name, parameter.count);
        break;
      case Kind::Words:
        add_array("int64_t", name, parameter.count);
        break;
      case Kind::Divisors:
        add_array("Divisor", name, parameter.count);
        break;
    }
    emit(defines_, "#define HAS_$ 1\n", name);
  }

  GlslDtype use(at::ScalarType dtype) {
    uses_float16_ |= c10::toRealValueType(dtype) == at::kHalf;
    uses_float64_ |= c10::toRealValueType(dtype) == at::kDouble;
    uses_complex_ |= at::isComplexType(dtype);
    return glsl_dtype(dtype);
  }

  void add_compute_type(at::ScalarType dtype) {
    const GlslDtype glsl = use(dtype);
    const at::ScalarType real = c10::toRealValueType(glsl.wide);
    defines_ << "#define T " << glsl.value << "\n#define T4 " << glsl.vector << '\n'
             << "#define T_IS_FLOATING " << at::isFloatingType(dtype) << '\n'
             << "#define T_IS_COMPLEX " << at::isComplexType(dtype) << '\n'
             << "#define T_IS_INTEGER " << at::isIntegralType(dtype, /*includeBool=*/true) << '\n'
             << "#define Real " << glsl_dtype(real).value << '\n'
             << "#define T_BITS " << 8 * c10::elementSize(real) << '\n';
    emit(defines_,
         at::isComplexType(dtype) || dtype == at::kDouble
             ? "#define as_T(x) cast_@(x)\n#define as_T4(x) cast4_@(x)\n"
             : "#define as_T T\n#define as_T4 T4\n",
         {}, glsl.suffix);
    emit(defines_,
         "#define DTYPE_@ 1\n#define narrow(x) narrow_@(x)\n#define load_T load_@\n"
         "#define load4_T load4_@\n#define store_T store_@\n#define store4_T store4_@\n",
         {}, glsl.suffix);
  }

  void add_field(const char* type, const std::string& name) {
    fields_ << "  " << type << ' ' << name << ";\n";
  }

  void add_array(const char* type, const std::string& name, int32_t length) {
    if (length > 0) {
      add_field(type, name + '[' + std::to_string(length) + ']');
    }
  }

  void add_tensor(const Parameter& tensor) {
    const std::string name = tensor.name;
    add_field("uint64_t", name);
    emit(accessors_,
         c10::str("#define resolve_$(v) ", tensor.negative ? "-" : "",
                  tensor.conjugate ? "math_conj" : "", "(v)\n"),
         name);
    emit(accessors_,
         "#define load_$_at(i) (resolve_$(load_@(args.$, i)))\n"
         "#define load4_$_at(i) (resolve_$(load4_@(args.$, i)))\n"
         "#define store_$_at(i, v) store_@(args.$, i, resolve_$(cast_@(v)))\n"
         "#define store4_$_at(i, v) store4_@(args.$, i, resolve_$(cast4_@(v)))\n"
         "#define add_$_at(i, v) atomic_add_@(args.$, i, resolve_$(cast_@(v)))\n",
         name, use(tensor.dtype).suffix);
    if (tensor.kind == Kind::Buffer) {
      return;
    }
    if (tensor.kind == Kind::Shaped) {
      add_array("Index", name + "_sizes", tensor.count);
      emit(accessors_, "#define $_size(d) args.$_sizes[d]\n", name);
    }
    add_array("Index", name + "_strides", tensor.count);
    std::string list;
    std::string offset = "Index(0)";
    for (int32_t dim = 0; dim < tensor.count; ++dim) {
      list += c10::str(dim > 0 ? ", i" : "i", dim);
      offset += c10::str(" + Index(i", dim, ") * $_stride(", dim, ')');
    }
    const std::string list_and_value = list + (list.empty() ? "v" : ", v");
    emit(accessors_,
         c10::str("#define $_stride(d) args.$_strides[d]\n",               //
                  "#define offset_$(", list, ") (", offset, ")\n",         //
                  "#define load_$(", list, ") load_$_at(", offset, ")\n",  //
                  "#define store_$(", list_and_value, ") store_$_at(", offset, ", v)\n",
                  "#define add_$(", list_and_value, ") add_$_at(", offset, ", v)\n"),
         name);
  }

  Source source_;
  const gpu::Capabilities& capabilities_;
  std::ostringstream defines_;
  std::ostringstream fields_;
  std::ostringstream accessors_;
  std::ostringstream libraries_;
  bool uses_float16_ = false;
  bool uses_float64_ = false;
  bool uses_complex_ = false;
};

}  // namespace

gpu::Program program_for(const Description& description, const gpu::Capabilities& capabilities) {
  const ProgramWriter writer(description, capabilities);
  return {description.source.name.c_str(), writer.text(), kernel_sources(),
          description.full_subgroups, writer.soft_float64()};
}

}  // namespace torch_vk
