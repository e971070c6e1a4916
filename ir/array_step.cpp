#include "ir/array_step.h"

#include "ir/permuted_sums.h"
#include "support/error.h"
#include "support/overloaded.h"

#include <algorithm>

namespace gridfold::ir {
namespace {

using Leaves = llvm::SmallVector<Bits, 8>;

void append_element(Leaves &leaves, const HostArray &array, std::int64_t offset) {
  for (std::size_t leaf = 0; leaf < array.leaves.size(); ++leaf)
    leaves.push_back(array.get(leaf, offset));
}

class Step {
public:
  Step(Ref array, const Shape &shape, const Environment &environment)
      : array_(array), operation_(operation_of(array)), environment_(environment),
        function_(operation_.body, operation_.parameters, environment),
        result_(HostArray::allocate(array->type, shape)), count_(element_count(shape)),
        value_(result_.leaves.size()) {}

  HostArray run() {
    std::visit(Overloaded{
                   [&](const Generate &) { generate(); },
                   [&](const Map &) { map(); },
                   [&](const Fold &) { scan(Direction::Left, ScanForm::Total); },
                   [&](const Scan &op) { scan(op.direction, op.form); },
                   [&](const Reshape &op) { copy(operand(op.array)); },
                   [&](const Permute &op) { permute(op); },
                   [&](const Count &op) { result_.set(0, 0, kept_by(op.flags).size()); },
                   [&](const Filter &op) { filter(op); },
                   []<class T>(const T &) {
                     static_assert(ScalarKind<T> || llvm::is_one_of<T, Input, Cond, State, While>::value);
                     internal_error("this is not an array that a step computes");
                   },
               },
               array_->kind);
    return result_;
  }

private:
  const HostArray &operand(Ref array) const { return environment_.arrays.find(array)->second; }

  [[noreturn]] void raise(const Failure &failure) const {
    throw Error(ErrorKind::Fault, fault_message(array_, failure));
  }

  void evaluate(Evaluator &evaluator) {
    if (evaluator(arguments_, value_) != Fault::None)
      raise(evaluator.failure());
    arguments_.clear();
  }

  void store(std::int64_t offset) const {
    for (std::size_t leaf = 0; leaf < value_.size(); ++leaf)
      result_.set(leaf, offset, value_[leaf]);
  }

  void generate() {
    for (std::int64_t offset = 0; offset < count_; ++offset) {
      arguments_.resize(result_.shape.size());
      std::int64_t rest = offset;
      for (std::size_t axis = arguments_.size(); axis-- > 0; rest /= result_.shape[axis])
        arguments_[axis] = static_cast<Bits>(rest % result_.shape[axis]);
      evaluate(function_);
      store(offset);
    }
  }

  void map() {
    for (std::int64_t offset = 0; offset < count_; ++offset) {
      for (Ref array : operation_.arrays)
        append_element(arguments_, operand(array), offset);
      evaluate(function_);
      store(offset);
    }
  }

  void copy_element(const HostArray &source, std::int64_t from, std::int64_t to) {
    value_.clear();
    append_element(value_, source, from);
    store(to);
  }

  void copy(const HostArray &source) {
    for (std::int64_t offset = 0; offset < count_; ++offset)
      copy_element(source, offset, offset);
  }

  std::vector<std::int64_t> kept_by(Ref flags) const {
    std::vector<std::int64_t> kept;
    for (std::int64_t i = 0; i < operand(flags).shape[0]; ++i)
      if (operand(flags).get(0, i) != 0)
        kept.push_back(i);
    return kept;
  }

  void filter(const Filter &op) {
    std::int64_t next = 0;
    for (const std::int64_t i : kept_by(op.flags))
      copy_element(operand(op.array), i, next++);
  }

  void permute(const Permute &op) {
    copy(operand(op.defaults));
    PermutedSums sums(op, result_);
    std::vector<bool> is_taken(op.is_unique ? count_ : 0);
    const HostArray &indices = operand(op.indices);
    for (std::int64_t i = 0, n = element_count(indices.shape); i < n; ++i) {
      Leaves index;
      append_element(index, indices, i);
      if (llvm::is_contained(index, static_cast<Bits>(-1)))
        continue;
      std::int64_t offset = 0;
      for (std::size_t axis = 0; axis < index.size(); ++axis) {
        if (index[axis] >= static_cast<Bits>(result_.shape[axis]))
          raise({Fault::IndexOutOfRange, nullptr,
                 BadIndex{index.size(), axis, static_cast<std::int64_t>(index[axis]), result_.shape[axis]}});
        offset = (offset * result_.shape[axis]) + static_cast<std::int64_t>(index[axis]);
      }
      if (op.is_unique) {
        if (is_taken[offset])
          fail(ErrorKind::Fault,
               "{}: the indices must not repeat, but value {} goes where an earlier one went",
               fault_place(array_), i);
        is_taken[offset] = true;
      }
      append_element(arguments_, operand(op.values), i);
      append_element(arguments_, result_, offset);
      evaluate(function_);
      sums.take_terms(offset, value_);
      store(offset);
    }
    sums.finish();
  }

  /// Where a row's segments start, and then its length. A plain row is one segment.
  std::vector<std::int64_t> boundaries(std::int64_t length) const {
    if (!operation_.offsets)
      return {0, length};
    const HostArray &offsets = operand(operation_.offsets);
    std::vector<std::int64_t> found(offsets.shape[0]);
    for (std::int64_t i = 0; i < offsets.shape[0]; ++i)
      found[i] = static_cast<std::int64_t>(offsets.get(0, i));
    if (found.front() != 0 || found.back() != length || !std::ranges::is_sorted(found))
      raise({Fault::BadOffsets});
    return found;
  }

  /// Takes one more element into the running value, on the side that keeps operand order.
  void absorb(const HostArray &source, std::int64_t offset, Direction direction) {
    if (direction == Direction::Left)
      arguments_.append(value_);
    append_element(arguments_, source, offset);
    if (direction == Direction::Right)
      arguments_.append(value_);
    evaluate(function_);
  }

  void scan(Direction direction, ScanForm form) {
    if (count_ == 0)
      return;
    if (operation_.seed) {
      Evaluator seed(operation_.seed, {}, environment_);
      evaluate(seed);
    }
    const Leaves seed = value_;
    const Shape &shape = operand(operation_.arrays[0]).shape;
    const std::vector<std::int64_t> starts = boundaries(shape.back());
    std::int64_t segment = 0;
    for (std::int64_t row = 0, rows = element_count({shape.begin(), shape.end() - 1}); row < rows; ++row) {
      for (std::size_t i = 0; i + 1 < starts.size(); ++i, ++segment) {
        const std::int64_t first = (row * shape.back()) + starts[i];
        value_ = seed;
        scan_segment(first, starts[i + 1] - starts[i],
                     form == ScanForm::Total ? segment : first + (form == ScanForm::Full ? segment : 0),
                     direction, form);
      }
    }
  }

  /// Takes `n` elements from `first`, and writes from `out`.
  void scan_segment(std::int64_t first, std::int64_t n, std::int64_t out, Direction direction,
                    ScanForm form) {
    const HostArray &source = operand(operation_.arrays[0]);
    if (n == 0 && form == ScanForm::Total && !operation_.seed)
      raise({Fault::NothingToFold});
    const bool left = direction == Direction::Left;
    if (form == ScanForm::Full)
      store(left ? out : out + n);
    for (std::int64_t step = 0; step < n; ++step) {
      const std::int64_t i = left ? step : n - 1 - step;
      if (form == ScanForm::Exclusive) {
        store(out + i);
        if (step == n - 1)
          break;
      }
      if (step == 0 && !operation_.seed) {
        value_.clear();
        append_element(value_, source, first + i);
      } else {
        absorb(source, first + i, direction);
      }
      if (form == ScanForm::Inclusive || form == ScanForm::Full)
        store(out + i + (form == ScanForm::Full && left ? 1 : 0));
    }
    if (form == ScanForm::Total)
      store(out);
  }

  Ref array_;
  Operation operation_;
  const Environment &environment_;
  Evaluator function_;
  HostArray result_;
  std::int64_t count_;
  Leaves arguments_;
  Leaves value_;
};

} // namespace

HostArray compute_array(Ref array, const Shape &shape, const Environment &environment) {
  return Step(array, shape, environment).run();
}

} // namespace gridfold::ir
