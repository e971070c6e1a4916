// How a LaneWriter reads arrays.
#include "codegen/cpu/frame.h"
#include "codegen/cpu/lane_writer.h"

namespace gridfold::codegen::cpu {
namespace {

/// Whether a node is an offset that is in range, or else -1, given that a guarded load reads there.
bool is_range_check(ir::Ref node) {
  const auto *apply = node->as<ir::Apply>();
  const auto *otherwise = apply && apply->op == Op::Select ? apply->operands[2]->as<ir::Constant>() : nullptr;
  return otherwise && otherwise->bits == ~ir::Bits{0};
}

} // namespace

void LaneWriter::find_usual(Lanes &made, const ir::Apply &applied, llvm::ArrayRef<Lanes> operands) {
  llvm::SmallVector<Lanes, 3> plain;
  for (const Lanes &operand : operands)
    plain.push_back(operand.usual ? *operand.usual : operand);
  // It holds if a test does, and those of the operands from `first` up to `end`.
  const auto found = [&](Lanes usual, Register test, std::size_t first, std::size_t end) {
    for (const Lanes &operand : operands.slice(first, end - first))
      if (operand.usual)
        test = code_.binary("and", test, operand.is_usual);
    made.usual = std::make_shared<const Lanes>(std::move(usual));
    made.is_usual = std::move(test);
  };
  const auto rises = [&](std::size_t which) { return plain[which].known_step == 1; };
  if (applied.op == Op::Select && rises(1) && rises(2)) {
    const Register mask = spread(operands[0]);
    const Register all = code_.all(mask);
    Lanes either = plain[1];
    either.value = code_.select(all, plain[1].value, plain[2].value);
    found(std::move(either), code_.compare("eq", all, code_.any(mask)), 1, 3);
  } else if (applied.op == Op::Select) {
    if (rises(1) || (plain[1].reread && plain[2].form == Lanes::Form::Uniform))
      found(plain[1], code_.all(spread(operands[0])), 1, 2);
    else if (rises(2))
      found(plain[2], code_.compare("eq", code_.any(spread(operands[0])), 0), 2, 3);
  } else if (applied.op == Op::Min || applied.op == Op::Max) {
    const std::size_t moving = rises(0) ? 0 : 1;
    const Lanes &bound = plain[1 - moving];
    if (!rises(moving) || bound.form != Lanes::Form::Uniform)
      return;
    const Register &low = plain[moving].value;
    const Register high = lane_of(plain[moving], lanes_ - 1);
    const Register is_within = applied.op == Op::Min ? code_.compare("sle", high, bound.value)
                                                     : code_.compare("sge", low, bound.value);
    found(plain[moving], code_.binary("and", is_within, code_.compare("slt", low, high)), 0, 2);
  } else if (std::optional<Lanes> linear = affine(applied, plain)) {
    found(*linear, code_.constant(integer(1), 1), 0, 2);
  }
}

Register LaneWriter::gather(const ir::Load &load, const Register &base, const Register &offsets) {
  const Scalar stored = in_memory(analysis::Leaf{load.array, load.leaf}.type());
  // The addresses are worked out for all lanes at once.
  const auto in_all = [&](const Register &address) {
    return code_.hoisted([&] { return code_.splat(address, offsets.lanes); });
  };
  Register addresses = offsets;
  if (load.guarded)
    addresses = code_.select(code_.compare("slt", offsets, 0), in_all(code_.member(offsetof(Frame, zero))),
                             code_.address(base, stored, offsets));
  if (processor_.gathers(stored.bits, offsets.lanes))
    return code_.gather(stored, load.guarded ? addresses : code_.address(base, stored, offsets));
  return code_.from_lanes(offsets.lanes, [&](int i) {
    const Register own = code_.lane(addresses, i);
    return code_.load(stored, 1, load.guarded ? own : code_.address(base, stored, own));
  });
}

Lanes LaneWriter::load_unguarded(const analysis::Leaf &leaf, const Lanes &offset) {
  const Scalar stored = in_memory(leaf.type());
  const Register base = argument(leaf, pointer);
  const auto at = [&](const Register &index) { return code_.address(base, stored, index); };
  Lanes made;
  if (offset.known_step == 1) {
    const Register start = at(offset.value);
    made.value = code_.load(stored, lanes_, start);
    made.reread = [&code = code_, start, stored](int lane) {
      return code.load(stored, 1, code.address(start, stored, code.number(lane)));
    };
  } else if (offset.known_step == -1) {
    made.value = reversed(code_.load(stored, lanes_, at(lane_of(offset, lanes_ - 1))));
  } else if (offset.form == Lanes::Form::Varying && processor_.gathers(stored.bits, lanes_)) {
    made.value = code_.gather(stored, at(offset.value));
  } else {
    made.value = code_.from_lanes(lanes_, [&](int i) {
      return code_.load(stored, 1, at(offset.reread ? offset.reread(i) : lane_of(offset, i)));
    });
  }
  made.value = from_memory(made.value, leaf.type());
  return made;
}

Lanes LaneWriter::load(const ir::Load &load, const Lanes &offset) {
  const analysis::Leaf leaf{load.array, load.leaf};
  const Register base = argument(leaf, pointer);
  if (load.guarded && offset.window) {
    const Scalar stored = in_memory(leaf.type());
    const Register start = code_.address(base, stored, offset.window->start);
    return {Lanes::Form::Varying,
            from_memory(code_.load_where(stored, offset.window->mask, start), leaf.type())};
  }
  if (!load.guarded && (offset.form == Lanes::Form::Affine || offset.reread))
    return load_unguarded(leaf, offset);
  const auto anyhow = [&] {
    return in_each_lane(offset, [&](llvm::ArrayRef<Register> offsets) {
      return from_memory(gather(load, base, offsets[0]), leaf.type());
    });
  };
  if (!offset.usual || (load.guarded && !is_range_check(load.offset)))
    return anyhow();
  const Register value = code_.variable(in_register(leaf.type()), lanes_);
  code_.branch(
      offset.is_usual, [&] { code_.store(load_unguarded(leaf, *offset.usual).value, value); },
      [&] { code_.store(anyhow().value, value); });
  return {Lanes::Form::Varying, code_.load(in_register(leaf.type()), lanes_, value)};
}

// Two lanes share a register, so that each shuffle stays within 16 bytes.
std::vector<Register> LaneWriter::load_square(const ir::Load &load, const Lanes &offset) {
  const analysis::Leaf leaf{load.array, load.leaf};
  const Scalar stored = in_memory(leaf.type());
  const Register base = argument(leaf, pointer);
  // Takes turns between the two, `run` lanes at a time, through the low or the high half of each 16 bytes.
  const auto interleave = [&](const Register &a, const Register &b, int run, int half) {
    return code_.shuffle(a, b, 8, [&](int i) {
      return (i / run % 2 * 8) + (i & 4) + (2 * half) + (run == 1 ? i / 2 % 2 : i % 2);
    });
  };
  std::vector<Register> loaded;
  for (const int first : {0, 4}) {
    const auto four_of = [&](int lane) {
      return code_.load(stored, 4,
                        code_.address(base, stored, code_.binary("add", lane_of(offset, lane), first)));
    };
    std::array<Register, 4> rows;
    for (int lane = 0; lane < 4; ++lane) {
      const Register low = four_of(lane);
      rows[lane] = code_.shuffle(low, four_of(lane + 4), 8, [](int i) { return i; });
    }
    for (const int half : {0, 1}) {
      const Register upper = interleave(rows[0], rows[1], 1, half);
      const Register lower = interleave(rows[2], rows[3], 1, half);
      for (const int quarter : {0, 1})
        loaded.push_back(interleave(upper, lower, 2, quarter));
    }
  }
  return loaded;
}

void LaneWriter::fetch(const analysis::Leaf &leaf, const Register &offset) {
  code_.prefetch(code_.address(argument(leaf, pointer), in_memory(leaf.type()), offset));
}

void LaneWriter::fetch_ahead(llvm::ArrayRef<analysis::Leaf> leaves, int elements) {
  constexpr int line_bytes = 64;
  for (const analysis::Leaf &leaf : leaves) {
    const Register first = code_.binary("add", code_.member(offsetof(Frame, ahead), integer(64)), element_);
    for (int done = 0; done < elements; done += line_bytes / static_cast<int>(size_of(leaf.type())))
      fetch(leaf, code_.binary("add", first, done));
  }
}

} // namespace gridfold::codegen::cpu
