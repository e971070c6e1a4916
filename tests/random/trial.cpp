#include "tests/random/trial.h"

#include "runtime/storage.h"
#include "support/text.h"
#include "tests/random/steps.h"
#include "tests/support/arrays.h"
#include "tests/support/cold_device.h"
#include "tests/support/targets.h"
#include "tools/json_array.h"

#include <gridfold/ir/parse.h>

#include <fmt/format.h>

#include <bit>
#include <numeric>

namespace gridfold::test {

std::vector<Array> inputs_of(const RandomCase &random) {
  std::mt19937_64 bits(random.data_seed);
  std::vector<Array> inputs;
  for (const RandomInput &input : random.inputs) {
    const bool is_wild = bits() % 3 == 2;
    inputs.push_back(make_array(input.type, input.shape, [&](Primitive leaf, std::int64_t) {
      if (is_wild || bits() % 64 == 0)
        return leaf == Primitive::Bool ? bits() % 2 : bits() >> (64 - ir::bit_width(leaf));
      const double small = static_cast<double>(bits() % 65) - 32;
      if (ir::is_float(leaf))
        return ir::convert(Primitive::F64, leaf, std::bit_cast<ir::Bits>(small / 4));
      return ir::wrap(leaf, static_cast<std::int64_t>(small));
    }));
  }
  return inputs;
}

namespace {

/// With no device, it stays on the host.
Array moved(const Array &host, const std::optional<Device> &device) {
  return device ? host.to_device(device->default_stream()) : host;
}

/// A copy that starts `offset` elements after an aligned address.
Array place(const Array &host, int offset, const std::optional<Device> &device) {
  const ir::HostArray view = runtime::storage_of(host).host_view();
  const Array padded = Array::zeros(host.type(), {host.size() + offset});
  for (std::size_t leaf = 0; leaf < view.leaves.size(); ++leaf)
    for (std::int64_t i = 0; i < host.size(); ++i)
      runtime::storage_of(padded).host_view().set(leaf, i + offset, view.get(leaf, i));
  const auto whole = std::make_shared<Array>(moved(padded, device));
  std::vector<void *> leaves;
  leaves.reserve(view.leaves.size());
  for (std::size_t leaf = 0; leaf < view.leaves.size(); ++leaf)
    leaves.push_back(static_cast<char *>(whole->data(leaf)) + (offset * size_of(host.type().leaves()[leaf])));
  return device ? Array::borrow_device(host.type(), host.shape(), leaves, *device, whole)
                : Array::borrow_host(host.type(), host.shape(), leaves, whole);
}

/// A copy whose axes lie in any order, of which some may be reversed or have gaps.
Array place_strided(const Array &host, std::mt19937 &random, const std::optional<Device> &device) {
  const Shape &shape = host.shape();
  std::vector<std::size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  const bool has_gaps = random() % 2 == 0;
  Shape strides(shape.size());
  std::int64_t count = 1;
  std::int64_t offset = 0;
  for (const std::size_t axis : order) {
    count += has_gaps ? static_cast<std::int64_t>(random() % 3) : 0;
    strides[axis] = random() % 3 == 0 ? -count : count;
    offset += strides[axis] < 0 ? (shape[axis] - 1) * count : 0;
    count *= shape[axis];
  }
  const auto offsets =
      make_array(Primitive::I64, {count}, [](Primitive, std::int64_t i) { return static_cast<ir::Bits>(i); });
  const Array places = offsets.strided(shape, strides, offset).to_host();
  const Array memory = Array::zeros(host.type(), {count});
  const ir::HostArray from = runtime::storage_of(host).host_view();
  const ir::HostArray to = runtime::storage_of(memory).host_view();
  for (std::size_t leaf = 0; leaf < from.leaves.size(); ++leaf)
    for (std::int64_t i = 0; i < host.size(); ++i)
      to.set(leaf, static_cast<const std::int64_t *>(places.data())[i], from.get(leaf, i));
  return moved(memory, device).strided(shape, strides, offset);
}

/// The same for every kernel of a case. `force` brings each within what a kernel can take. They have the same
/// items and layout, so that one compile serves all three.
std::array<Forced, 3> launches_of(unsigned seed) {
  std::mt19937 random(seed);
  // Many items are slow to compile, so they come less often.
  const int items = 1 << (random() % 8 == 0 ? random() % 7 : random() % 4);
  std::array<Forced, 3> launches{};
  for (Forced &launch : launches) {
    const auto warps = static_cast<int>(random() % 2 == 0 ? random() % 4 : random() % 32);
    launch = {32 * (warps + 1), items, static_cast<int>(random() % 2 == 0 ? random() % 4 : random() % 70)};
  }
  launches[1].block = 32 << (random() % 5);
  launches[2].block = 32 * (3 + (2 * static_cast<int>(random() % 6))) << (random() % 2);
  const auto layout = static_cast<int>(random() % 12);
  for (Forced &launch : launches)
    launch.layout = layout;
  return launches;
}

Policy policy_of(const RandomCase &random, std::size_t number) {
  const Forced forced =
      launches_of(random.launch_seed + (random.launch_seed == 0 ? random.data_seed : 0))[number];
  if (random.launch_seed != 0)
    return force(forced);
  return [=](const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
             const LaunchConstraints &limits) {
    const Launch usual = throughput_policy(kernel, device, n, limits);
    return number == 0 ? usual
                       : force({forced.block, usual.items_per_thread, forced.blocks, usual.layout})(
                             kernel, device, n, limits);
  };
}

/// On the CPU, the three launches have 1, 2 and 7 threads, and there are three more with no AVX2.
Options options_of(const RandomCase &random, std::size_t launch, const std::optional<Device> &device) {
  if (device)
    return with_foreign_code(Target{*device, false}.options(policy_of(random, launch)));
  const std::array<CpuOptions, 3> launches{{{1, 0}, {2, 256}, {7, 64}}};
  CpuOptions cpu = launches.at(launch % 3);
  cpu.is_native = launch < 3;
  return with_foreign_code({.backend = Backend::Cpu, .cpu = cpu});
}

/// With an offset of 0 there are none, and gridfold allocates them.
std::vector<Array> outputs_like(const std::vector<Array> &expected, int offset,
                                const std::optional<Device> &device) {
  std::vector<Array> outputs;
  for (const Array &like : offset > 0 ? expected : std::vector<Array>())
    outputs.push_back(place(random_array(like.type(), like.shape()), offset, device));
  return outputs;
}

/// One more run, in which each output takes the memory of an input that is like it; or for one case in four,
/// whose inputs have strides.
std::string compare_shared_memory(const RandomCase &random, const Program &program, std::vector<Array> inputs,
                                  const std::vector<Array> &expected, const std::optional<Device> &device) {
  const bool has_strides = random.data_seed % 4 == 1;
  std::mt19937 choices(random.data_seed);
  for (Array &input : inputs)
    input = has_strides ? place_strided(input, choices, device) : place(input, 0, device);
  std::vector<Array> outputs = outputs_like(expected, has_strides ? 0 : random.output_offset, device);
  std::vector<Array> spare = inputs;
  for (Array &output : outputs) {
    const auto alike = std::ranges::find_if(spare, [&](const Array &input) {
      return input.type() == output.type() && input.shape() == output.shape();
    });
    if (alike != spare.end()) {
      output = *alike;
      spare.erase(alike);
    }
  }
  const Executable executable(program, options_of(random, device ? 0 : 5, device));
  const std::vector<Array> actual = executable.run(inputs, outputs).outputs();
  for (std::size_t i = 0; i < expected.size(); ++i)
    if (const std::string difference = first_difference(actual[i], expected[i]); !difference.empty())
      return fmt::format("output {}, {}: {}", program.outputs()[i].name,
                         has_strides ? "with strides" : "in place", difference);
  return "";
}

/// One more, as a first call makes it.
std::string compare_stand_ins(const Program &program, const std::vector<Array> &inputs,
                              const std::vector<Array> &expected, const Device &device) {
  const ColdDevice cold(device);
  const std::vector<Array> actual =
      Executable(program, with_foreign_code(cold.options())).run(inputs).outputs();
  for (std::size_t i = 0; i < expected.size(); ++i)
    if (const std::string difference = first_difference(actual[i], expected[i]); !difference.empty())
      return fmt::format("output {}, from stand-ins: {}", program.outputs()[i].name, difference);
  return "";
}

/// An approximate function may differ from the interpreter, but from here on not from itself.
std::string compare_outputs(const Program &program, const std::vector<Array> &actual,
                            std::vector<Array> &expected, std::vector<int> &ulps) {
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (const std::string difference = first_difference(actual[i], expected[i], ulps[i]); !difference.empty())
      return fmt::format("output {}: {}", program.outputs()[i].name, difference);
    if (std::exchange(ulps[i], 0) > 0)
      expected[i] = actual[i].to_host();
  }
  return "";
}

std::string compare_runs(const RandomCase &random, const std::optional<Device> &device) {
  const Program program = parse(random.text);
  if (parse(program.str()).str() != program.str())
    return "it changes when printed and parsed";
  const std::vector<Array> inputs = inputs_of(random);
  const std::vector<Array> specified = interpreted(program, inputs);
  std::vector<Array> expected;
  std::vector<int> ulps;
  std::vector<Array> unaligned;
  unaligned.reserve(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i)
    unaligned.push_back(place(inputs[i], std::max(random.inputs[i].offset, 1), device));

  for (std::size_t launch = 0; launch < (device ? 3 : 6); ++launch) {
    // The approximate functions may differ between one set of instructions and another.
    if (launch % 3 == 0)
      std::tie(expected, ulps) = std::tie(specified, random.ulps);
    const Executable executable(program, options_of(random, launch, device));
    // The second run finds the scratch as the first has left it.
    for (const bool is_aligned : {true, false}) {
      const std::vector<Array> outputs =
          outputs_like(expected, is_aligned ? 0 : random.output_offset, device);
      const std::vector<Array> actual = executable.run(is_aligned ? inputs : unaligned, outputs).outputs();
      if (const std::string difference = compare_outputs(program, actual, expected, ulps);
          !difference.empty())
        return fmt::format("{}, in launch {}, {}", difference, launch, is_aligned ? "aligned" : "unaligned");
    }
  }
  const std::string difference = device ? compare_stand_ins(program, inputs, expected, *device) : "";
  return difference.empty() ? compare_shared_memory(random, program, inputs, expected, device) : difference;
}

class Shrinker {
public:
  Shrinker(Decisions decisions, std::int64_t most, int attempts,
           std::function<bool(const RandomCase &)> fails)
      : best_(std::move(decisions)), most_(most), attempts_(attempts), fails_(std::move(fails)) {}

  Decisions run() {
    for (Decisions before; before != best_;) {
      before = best_;
      drop_steps();
      for (std::size_t step = 0; step < best_.size(); ++step)
        simplify_step(step);
    }
    return best_;
  }

private:
  static std::string describe(const RandomCase &random) {
    return fmt::format("{} {} {} {} {}", random.text, random.data_seed, random.launch_seed,
                       random.output_offset, join(random.inputs, [](const RandomInput &input) {
                         return fmt::format("{} {}", fmt::join(input.shape, " "), input.offset);
                       }));
  }

  /// Many decisions make no difference, and those cost no attempt.
  bool adopt(const Decisions &candidate) {
    Choices choices(candidate);
    const RandomCase random = generate_case(choices, most_);
    const auto [known, is_new] = verdicts_.try_emplace(describe(random), false);
    if (is_new && attempts_-- > 0)
      known->second = fails_(random);
    if (known->second)
      best_ = candidate;
    return known->second;
  }

  void drop_steps() {
    for (std::size_t step = best_.size(); step-- > 1;) {
      Decisions candidate = best_;
      candidate.erase(candidate.begin() + static_cast<std::ptrdiff_t>(step));
      adopt(candidate);
    }
  }

  void simplify_step(std::size_t step) {
    for (std::size_t cut = best_[step].size() / 2; cut > 0; cut /= 2) {
      Decisions candidate = best_;
      candidate[step].resize(candidate[step].size() - std::min(cut, candidate[step].size()));
      adopt(candidate);
    }
    for (std::size_t i = 0; i < best_[step].size(); ++i) {
      const auto lowers_to = [&](std::uint32_t value) {
        Decisions candidate = best_;
        candidate[step][i] = value;
        return value < best_[step][i] && adopt(candidate);
      };
      if (!lowers_to(0))
        lowers_to(best_[step][i] / 2);
    }
  }

  Decisions best_;
  std::int64_t most_;
  int attempts_;
  std::function<bool(const RandomCase &)> fails_;
  std::map<std::string, bool> verdicts_;
};

} // namespace

std::string run_trial(const RandomCase &random, const std::optional<Device> &device) {
  try {
    return compare_runs(random, device);
  } catch (const std::exception &error) {
    return error.what();
  }
}

Decisions shrink(Decisions decisions, std::int64_t most, int attempts,
                 const std::function<bool(const RandomCase &)> &fails) {
  return Shrinker(std::move(decisions), most, attempts, fails).run();
}

std::string as_test_program(const RandomCase &random, const std::string &failure) {
  std::string text = fmt::format("# It failed: {}\n", failure.substr(0, failure.find('\n')));
  if (random.launch_seed != 0)
    for (const Forced launch : launches_of(random.launch_seed))
      text += fmt::format("# It was forced to {{{}, {}, {}, {}}}.\n", launch.block, launch.items,
                          launch.blocks, launch.layout);
  text += fmt::format(
      "# Its inputs were off alignment by [{}] elements, and its outputs by {}.\n{}\n",
      join(random.inputs, [](const RandomInput &input) { return std::to_string(std::max(input.offset, 1)); }),
      random.output_offset, random.text);
  const std::vector<Array> inputs = inputs_of(random);
  for (std::size_t i = 0; i < inputs.size(); ++i)
    text += fmt::format("# given {} = {}\n", random.inputs[i].name, tool::write_json_array(inputs[i]));
  try {
    const Program program = parse(random.text);
    const std::vector<Array> outputs = interpreted(program, inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i)
      if (random.ulps[i] == 0)
        text +=
            fmt::format("# expect {} = {}\n", program.outputs()[i].name, tool::write_json_array(outputs[i]));
  } catch (const Error &) {
    text += "# The interpreter refuses it too.\n";
  }
  return text;
}

} // namespace gridfold::test
