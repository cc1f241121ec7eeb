#include "gpu/soft_float64.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "gpu/error.h"

namespace torch_vk::gpu {
namespace {

using spv::Id;
using spv::Op;
using Ids = std::vector<Id>;

// Instructions of GLSL.std.450.
constexpr uint32_t kSqrt = 31;
constexpr uint32_t kFrexp = 52;
constexpr uint32_t kPackDouble = 59;
constexpr uint32_t kUnpackDouble = 65;
constexpr uint32_t kLength = 66;

const char* function_for_extended(uint32_t instruction) {
  static const std::map<uint32_t, const char*> names = {
      {1, "round"}, {2, "round"}, {3, "trunc"},  {4, "abs"},      {6, "sign"},
      {8, "floor"}, {9, "ceil"},  {10, "fract"}, {kSqrt, "sqrt"}, {32, "inversesqrt"},
      {37, "min"},  {40, "max"},  {43, "clamp"}, {50, "fma"},     {53, "ldexp"}};
  const auto found = names.find(instruction);
  return found != names.end() ? found->second : nullptr;
}

/// For those that work on each component by itself.
const char* function_for(Op op) {
  static const std::map<Op, const char*> names = {
      {Op::OpFAdd, "add"},
      {Op::OpFSub, "subtract"},
      {Op::OpFMul, "multiply"},
      {Op::OpVectorTimesScalar, "multiply"},
      {Op::OpMatrixTimesScalar, "multiply"},
      {Op::OpFDiv, "divide"},
      {Op::OpFNegate, "negate"},
      {Op::OpIsNan, "isnan"},
      {Op::OpIsInf, "isinf"},
      {Op::OpFOrdEqual, "equal"},
      {Op::OpFUnordNotEqual, "unequal"},
      {Op::OpFOrdLessThan, "less"},
      {Op::OpFOrdLessThanEqual, "at_most"},
      {Op::OpFOrdGreaterThan, "greater"},
      {Op::OpFOrdGreaterThanEqual, "at_least"},
      {Op::OpConvertFToS, "to_integer"},
      {Op::OpConvertFToU, "to_integer"},
      {Op::OpConvertSToF, "from_signed"},
      {Op::OpConvertUToF, "from_unsigned"},
      {Op::OpFConvert, "to_float"},
  };
  const auto found = names.find(op);
  return found != names.end() ? found->second : nullptr;
}

bool declares_type(Op op) { return op >= Op::OpTypeVoid && op <= Op::OpTypeFunction; }

/// Arithmetic that no kernel of ours has.
bool is_rare_arithmetic(Op op) {
  return op == Op::OpFRem || op == Op::OpFMod || op == Op::OpExtInst ||
         (op >= Op::OpVectorTimesMatrix && op <= Op::OpOuterProduct) || op == Op::OpTranspose;
}

/// The first step. Values stay doubles, and are cast to their bits around each call.
class CallWriter {
 public:
  CallWriter(Module& module, SoftFloat64 extent) : module_(module), extent_(extent) {}

  void run() {
    std::ranges::for_each(module_.instructions, [&](const Instruction& each) { learn(each); });
    bool in_function = false;
    for (const Instruction& instruction : module_.instructions) {
      in_function |= instruction.op == Op::OpFunction;
      if (!in_function || !replace(instruction)) {
        written_.push_back(instruction);
      }
    }
    module_.instructions = std::move(written_);
    drop_unused_functions();
  }

 private:
  void learn(const Instruction& instruction) {
    const Ids& words = instruction.operands;
    if (instruction.op == Op::OpName) {
      const std::string name = reinterpret_cast<const char*>(&words[1]);
      if (name.starts_with("soft_") && name.find('(') != std::string::npos) {
        functions_[name.substr(5, name.find('(') - 5)] = words[0];
      }
    } else if (declares_type(instruction.op)) {
      types_[words[0]] = instruction;
    } else if (words.size() > 1 && types_.contains(words[0])) {
      // After the types, only an instruction with a result starts with one.
      type_of_[words[1]] = instruction.op == Op::OpFunction ? words[3] : words[0];
    }
  }

  bool is_composite(Id type) const {
    const Op op = types_.at(type).op;
    return op == Op::OpTypeVector || op == Op::OpTypeMatrix;
  }

  bool holds_doubles(Id type) const {
    const auto& [op, words] = types_.at(type);
    return is_composite(type) ? holds_doubles(words[1]) : op == Op::OpTypeFloat && words[1] == 64;
  }

  Id emit(Op op, Id type, const Ids& operands) {
    const Id result = module_.new_id();
    Ids& words = written_.emplace_back(Instruction{op, {type, result}}).operands;
    words.insert(words.end(), operands.begin(), operands.end());
    type_of_[result] = type;
    return result;
  }

  /// Only a value's own kind of number changes its width.
  Id convert(Id value, Id type) {
    const Instruction& from = types_.at(type_of_.at(value));
    const Instruction& to = types_.at(type);
    if (&from == &to) {
      return value;
    }
    if (from.operands[1] == to.operands[1]) {
      return emit(Op::OpBitcast, type, {value});
    }
    if (to.op == Op::OpTypeFloat) {
      return emit(Op::OpFConvert, type, {value});
    }
    return emit(to.operands[2] == 1 ? Op::OpSConvert : Op::OpUConvert, type, {value});
  }

  /// A scalar stands for each of its components.
  Id component(Id value, uint32_t index) {
    const Id type = type_of_.at(value);
    return is_composite(type)
               ? emit(Op::OpCompositeExtract, types_.at(type).operands[1], {value, index})
               : value;
  }

  Id call(const char* name, Id type, const Ids& arguments) {
    if (is_composite(type)) {
      const Ids& shape = types_.at(type).operands;
      Ids parts;
      for (uint32_t index = 0; index < shape[2]; ++index) {
        Ids own = arguments;
        std::ranges::transform(own, own.begin(), [&](Id each) { return component(each, index); });
        parts.push_back(call(name, shape[1], own));
      }
      return emit(Op::OpCompositeConstruct, type, parts);
    }
    Ids words{functions_.at(name)};
    const Ids& signature = types_.at(type_of_.at(words[0])).operands;
    for (size_t i = 0; i < arguments.size(); ++i) {
      words.push_back(convert(arguments[i], signature[2 + i]));
    }
    return convert(emit(Op::OpFunctionCall, signature[1], words), type);
  }

  Id dot(Id type, Id left, Id right) {
    const Id operands = type_of_.at(left);
    const uint32_t count = is_composite(operands) ? types_.at(operands).operands[2] : 1;
    const Id products = call("multiply", operands, {left, right});
    Id sum = component(products, 0);
    for (uint32_t index = 1; index < count; ++index) {
      sum = call("add", type, {sum, component(products, index)});
    }
    return sum;
  }

  /// Writes what computes the instruction's result, and returns that. 0 if it stays as it is.
  Id compute(const Instruction& instruction) {
    const auto& [op, words] = instruction;
    const bool is_extended = op == Op::OpExtInst;
    const Id type = words[0];
    const Ids arguments(words.begin() + (is_extended ? 4 : 2), words.end());
    const uint32_t extended = is_extended ? words[3] : 0;
    const bool is_needed = extent_ == SoftFloat64::All || op == Op::OpFDiv || extended == kSqrt;
    if (!is_needed || (!holds_doubles(type) && !holds_doubles(type_of_.at(arguments[0])))) {
      return 0;
    }
    if (extended == kPackDouble || extended == kUnpackDouble) {
      return emit(Op::OpBitcast, type, arguments);
    }
    if (extended == kFrexp) {
      const Ids& members = types_.at(type).operands;
      return emit(
          Op::OpCompositeConstruct, type,
          {call("mantissa", members[1], arguments), call("exponent", members[2], arguments)});
    }
    if (op == Op::OpDot) {
      return dot(type, arguments[0], arguments[1]);
    }
    if (extended == kLength) {
      return call("sqrt", type, {dot(type, arguments[0], arguments[0])});
    }
    const char* name = is_extended ? function_for_extended(extended) : function_for(op);
    if (name == nullptr) {
      throw Error("this GPU emulates doubles, but not with SPIR-V's instruction " +
                  std::to_string(static_cast<uint32_t>(op)) + "." + std::to_string(extended));
    }
    return call(op == Op::OpFConvert && holds_doubles(type) ? "from_float" : name, type, arguments);
  }

  bool replace(const Instruction& instruction) {
    const auto& [op, words] = instruction;
    if (op == Op::OpFunctionCall && words[2] == functions_.at("keep")) {
      written_.push_back({Op::OpUndef, {words[0], words[1]}});
      return true;
    }
    const bool computes = function_for(op) != nullptr || op == Op::OpDot || is_rare_arithmetic(op);
    const Id result = computes ? compute(instruction) : 0;
    if (result != 0) {
      written_.push_back({Op::OpCopyObject, {words[0], words[1], result}});
    }
    return result != 0;
  }

  void drop_unused_functions() {
    std::set<Id> unused;
    for (size_t before = 1; before != module_.instructions.size();) {
      before = module_.instructions.size();
      for (const auto& [name, function] : functions_) {
        unused.insert(function);
      }
      for (const auto& [op, words] : module_.instructions) {
        if (op == Op::OpFunctionCall) {
          unused.erase(words[2]);
        }
      }
      bool drops = false;
      std::erase_if(module_.instructions, [&](const Instruction& each) {
        drops = each.op == Op::OpFunction ? unused.contains(each.operands[1]) : drops;
        return drops;
      });
    }
  }

  Module& module_;
  SoftFloat64 extent_;
  std::map<std::string, Id> functions_;
  std::unordered_map<Id, Instruction> types_;
  /// Of a function, its signature.
  std::unordered_map<Id, Id> type_of_;
  std::vector<Instruction> written_;
};

/// The second step: a double becomes an unsigned integer, and a matrix of them an array.
class Retyper {
 public:
  explicit Retyper(Module& module) : module_(module) {}

  void run() {
    for (Instruction& instruction : module_.instructions) {
      const auto& [op, words] = instruction;
      if (declares_type(op)) {
        declare(instruction);
      } else if (op != Op::OpCapability ||
                 words[0] != static_cast<uint32_t>(spv::Capability::Float64)) {
        keep(instruction);
      }
    }
    module_.instructions = std::move(written_);
  }

 private:
  void rename(Id& type) const {
    if (const auto found = merged_.find(type); found != merged_.end()) {
      type = found->second;
    }
  }

  /// SPIR-V forbids declaring most types twice. Returns the one that stays.
  Id declare(Instruction type) {
    auto& [op, words] = type;
    const Id id = words[0];
    if (op == Op::OpTypeFloat && words[1] == 64) {
      type = {Op::OpTypeInt, {id, 64, 0}};
      were_doubles_.insert(id);
    } else if ((op == Op::OpTypeVector || op == Op::OpTypeMatrix) &&
               were_doubles_.contains(words[1])) {
      were_doubles_.insert(id);
    }
    if (op == Op::OpTypeMatrix && were_doubles_.contains(id)) {
      const Id whole = declare({Op::OpTypeInt, {module_.new_id(), 32, 0}});
      const Id length = module_.new_id();
      written_.push_back({Op::OpConstant, {whole, length, words[2]}});
      type = {Op::OpTypeArray, {id, words[1], length}};
    }
    if (op == Op::OpTypeStruct || op == Op::OpTypeFunction) {
      std::for_each(words.begin() + 1, words.end(), [&](Id& part) { rename(part); });
    } else if (op == Op::OpTypePointer) {
      rename(words[2]);
    } else if (op >= Op::OpTypeVector) {
      rename(words[1]);
    }
    types_.insert(id);
    if (op == Op::OpTypeInt || op == Op::OpTypeVector || op == Op::OpTypeFunction) {
      const auto [first, is_new] =
          declared_.try_emplace({op, {words.begin() + 1, words.end()}}, id);
      if (!is_new) {
        return merged_[id] = first->second;
      }
    }
    written_.push_back(std::move(type));
    return id;
  }

  void keep(Instruction& instruction) {
    auto& [op, words] = instruction;
    if (words.size() > 1 && types_.contains(words[0])) {
      rename(words[0]);
      type_of_[words[1]] = words[0];
    }
    if (op == Op::OpFunction) {
      rename(words[3]);
    } else if (op == Op::OpBitcast && type_of_[words[2]] == words[0]) {
      op = Op::OpCopyObject;
    } else if (op == Op::OpLoopMerge) {
      // Each operation is now dozens of instructions, and unrolled they would take long to compile.
      words[2] &= ~static_cast<uint32_t>(spv::LoopControlMask::Unroll);
    }
    written_.push_back(std::move(instruction));
  }

  Module& module_;
  std::set<Id> types_;
  std::set<Id> were_doubles_;
  std::map<std::pair<Op, Ids>, Id> declared_;
  std::unordered_map<Id, Id> merged_;
  std::unordered_map<Id, Id> type_of_;
  std::vector<Instruction> written_;
};

}  // namespace

void soften_doubles(Module& module, SoftFloat64 extent) {
  CallWriter(module, extent).run();
  if (extent == SoftFloat64::All) {
    Retyper(module).run();
  }
}

}  // namespace torch_vk::gpu
