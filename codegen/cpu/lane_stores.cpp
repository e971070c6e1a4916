// How a LaneWriter writes arrays and slots.
#include "codegen/cpu/frame.h"
#include "codegen/cpu/lane_writer.h"

#include <bit>

namespace gridfold::codegen::cpu {
namespace {

/// A product with this has in each byte the sum of the bytes up to there.
constexpr ir::Bits byte_ones = 0x0101'0101'0101'0101;
/// A product of 8 flags with this has a bit for each in its last byte.
constexpr ir::Bits byte_to_bit = 0x0102'0408'1020'4080;

/// For each mask of 8 bits, a byte with the number of each one that is set.
constexpr auto set_bits = [] {
  std::array<std::int64_t, 256> table{};
  for (unsigned mask = 1; mask < table.size(); ++mask)
    table[mask] = (table[mask & (mask - 1)] << 8) | std::countr_zero(mask);
  return table;
}();

/// If a target gets the elements that a filter keeps, the leaf that counts them.
std::optional<unsigned> counter_of(const analysis::Target &target, const analysis::Code &source) {
  if (!target.offset || !target.condition)
    return std::nullopt;
  const auto *before = source.results[*target.offset]->as<ir::Formal>();
  const auto *test = source.results[*target.condition]->as<ir::Apply>();
  if (!before || before->role != ir::Formal::Role::First || !test || test->op != Op::Ne)
    return std::nullopt;
  const auto compares = [&](ir::Formal::Role role) {
    return llvm::any_of(test->operands, [&](ir::Ref operand) {
      const auto *formal = operand->as<ir::Formal>();
      return formal && formal->role == role && formal->which == before->which;
    });
  };
  const bool is_kept = compares(ir::Formal::Role::First) && compares(ir::Formal::Role::Second);
  return is_kept ? std::optional(before->which) : std::nullopt;
}

/// The 8 lanes that `order` names. AVX2 can do that to words of 4 bytes.
Register pick_lanes(Assembly &code, const Register &value, const Register &order) {
  const auto pick = [&](const Register &words) { return code.call("llvm.x86.avx2.permd", {words, order}); };
  const Scalar raw = integer(value.scalar.bits);
  if (raw.bits <= 32) {
    const Register words = code.convert("zext", code.convert("bitcast", value, raw), integer(32));
    return code.convert("trunc", pick(words), raw);
  }
  const Register words = code.regroup(value, integer(32), 16);
  const Register low = pick(code.shuffle(words, words, 8, [](int i) { return 2 * i; }));
  const Register high = pick(code.shuffle(words, words, 8, [](int i) { return (2 * i) + 1; }));
  return code.shuffle(low, high, 16, [](int i) { return (i / 2) + (i % 2 * 8); });
}

} // namespace

Register LaneWriter::flags(unsigned leaf) {
  return code_.load(integer(8 * lanes_), 1, slot_address(leaf, Primitive::Bool, code_.first));
}

Register LaneWriter::tally(unsigned leaf, std::size_t member) {
  return code_.hoisted([&] {
    return code_.address(code_.member(offsetof(Frame, tallies), pointer), integer(8),
                         code_.number(static_cast<std::int64_t>((leaf * sizeof(Tally)) + member)));
  });
}

Register LaneWriter::running_count(unsigned leaf, bool is_after) {
  const Register sums = code_.binary("mul", flags(leaf), is_after ? byte_ones : byte_ones - 1);
  const Register kept = code_.load(integer(64), 1, tally(leaf, offsetof(Tally, kept)));
  const Register within = code_.convert("zext", code_.regroup(sums, integer(8), lanes_), integer(64));
  return code_.binary("add", code_.splat(kept, lanes_), within);
}

void LaneWriter::count_flags(unsigned leaf) {
  const Register sum = code_.binary("lshr", code_.binary("mul", flags(leaf), byte_ones), 8 * (lanes_ - 1));
  const Register place = tally(leaf, offsetof(Tally, kept));
  const Register kept = code_.load(integer(64), 1, place);
  code_.store(code_.binary("add", kept, code_.convert("zext", sum, integer(64))), place);
}

void LaneWriter::store_whole(const analysis::Leaf &leaf, const Register &value, const Register &address,
                             const std::optional<Register> &first) {
  constexpr unsigned least_streamed_bytes = 16;
  const unsigned bytes = lanes_ * value.scalar.bits / 8;
  if (bytes < least_streamed_bytes || number_of(leaf) >= 64) {
    code_.store(value, address);
    return;
  }
  // One test asks both whether it is streamed and whether it is aligned.
  const Register is_cached = code_.hoisted([&] {
    const Register bits =
        code_.binary("lshr", code_.member(offsetof(Frame, streamed), integer(64)), number_of(leaf));
    return code_.binary("xor", code_.binary("and", bits, 1), 1);
  });
  const auto test = [&] {
    const Register marks =
        code_.binary("or", code_.convert("ptrtoint", first.value_or(address), integer(64)), is_cached);
    return code_.compare("eq", code_.binary("and", marks, bytes - 1), 0);
  };
  const std::string streams = code_.label();
  const std::string after = code_.label();
  code_.jump_if(first ? code_.hoisted(test) : test(), streams);
  code_.store(value, address);
  code_.jump(after);
  code_.start(streams);
  code_.stream(value, address);
  code_.enter(after);
}

void LaneWriter::store_each(const analysis::Leaf &leaf, const Register &value, const Lanes &offset,
                            const std::optional<Register> &condition) {
  const Register base = argument(leaf, pointer);
  for (int i = 0; i < lanes_; ++i) {
    Register address = code_.address(base, value.scalar, lane_of(offset, i));
    if (condition)
      address = code_.select(code_.lane(*condition, i), address, code_.member(offsetof(Frame, dump)));
    code_.store(code_.lane(value, i), address);
  }
}

// It stores a whole vector with the kept lanes first, as long as this chunk will write over the rest.
void LaneWriter::store_kept(const analysis::Leaf &leaf, const Register &value, unsigned counted) {
  const Register kept = code_.load(integer(64), 1, tally(counted, offsetof(Tally, kept)));
  const Register last = code_.hoisted([&] {
    return code_.binary("sub", code_.load(integer(64), 1, tally(counted, offsetof(Tally, limit))), lanes_);
  });
  const Register bytes = flags(counted);
  const auto together = [&] {
    const Register mask = code_.binary("lshr", code_.binary("mul", bytes, byte_to_bit), 56);
    const Register row = code_.address(code_.table("set_bits", set_bits), integer(64), mask);
    const Register order = code_.convert("zext", code_.load(integer(8), lanes_, row), integer(32));
    code_.store(pick_lanes(code_, value, order), code_.address(argument(leaf, pointer), value.scalar, kept));
  };
  const auto one_by_one = [&] {
    const std::string after = code_.label();
    code_.jump_if(code_.compare("eq", bytes, 0), after);
    const Register is_kept = code_.compare("ne", code_.regroup(bytes, integer(8), lanes_), 0);
    store_each(leaf, value, {Lanes::Form::Varying, running_count(counted, false)}, is_kept);
    code_.enter(after);
  };
  code_.branch(code_.compare("sle", kept, last), together, one_by_one);
}

void LaneWriter::write(const analysis::Target &target, const analysis::Code &source,
                       llvm::ArrayRef<Lanes> results) {
  const Scalar stored = in_memory(target.leaf.type());
  const Register base = argument(target.leaf, pointer);
  const Register value = code_.convert("zext", spread(results[target.value]), stored);
  const Lanes offset = target.offset ? results[*target.offset] : formal({ir::Formal::Role::Position});
  const bool can_pack = travel_.slots == Travel::Slots::Flags && lanes_ == 8 && processor_.vector_bytes == 32;
  if (const std::optional<unsigned> counted = counter_of(target, source); counted && can_pack) {
    store_kept(target.leaf, value, *counted);
  } else if (target.condition) {
    store_each(target.leaf, value, offset, spread(results[*target.condition]));
  } else if (offset.known_step == 1) {
    const Register address = code_.address(base, stored, offset.value);
    const auto of_strip = [&] {
      return code_.address(base, stored, start_of(offsetof(Frame, position), travel_.row));
    };
    store_whole(target.leaf, value, address,
                target.offset ? std::nullopt : std::optional(code_.hoisted(of_strip)));
  } else if (offset.known_step == -1) {
    const Register address = code_.address(base, stored, lane_of(offset, lanes_ - 1));
    code_.store(reversed(value), address);
  } else {
    store_each(target.leaf, value, offset, std::nullopt);
  }
}

void LaneWriter::keep(std::size_t column, Primitive type, const Lanes &result) {
  if (travel_.slots == Travel::Slots::Flags) {
    code_.store(code_.convert("zext", code_.compare("ne", spread(result), 0), integer(8)),
                slot_address(column, Primitive::Bool, code_.result));
    return;
  }
  const Scalar stored = in_memory(type);
  const Register value = code_.convert("zext", spread(result), stored);
  if (travel_.slots != Travel::Slots::Descend) {
    code_.store(value, slot_address(column, type, code_.result));
    return;
  }
  const Register parents = code_.load(
      stored, lanes_, code_.address(slot_address(column, type, code_.first), stored, code_.number(1)));
  const Register both =
      code_.shuffle(value, parents, 2 * lanes_, [&](int i) { return (i / 2) + (i % 2 * lanes_); });
  code_.store(both, slot_address(column, type, code_.second, 2));
}

} // namespace gridfold::codegen::cpu
