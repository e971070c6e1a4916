// With unique indices, threads store straight into the result. Every other update commutes, and goes by a
// route to tables that no two threads share. A leaf of integers takes one pass, and a sum of floats one or
// three.
#include "runtime/cpu/skeletons.h"

#include "runtime/cpu/exact_sums.h"
#include "support/error.h"

namespace gridfold::runtime::cpu {
namespace {

using analysis::Atomic;

template <class T, class Update> class IntegerUpdater final : public LeafUpdater {
public:
  IntegerUpdater(const Route &route, const Columns &result, std::size_t leaf, T identity)
      : route_(route), elements_(result.at<T>(leaf)), leaf_(leaf), tables_(route, identity) {}

  bool take(const Updates &updates) override {
    const T *values = updates.values.at<T>(leaf_);
    if (route_.is_direct())
      update_table(route_, elements_ + route_.first_element_of(updates.table), updates, values, Update());
    else
      tables_.update(updates, values);
    return true;
  }

  bool end_pass() override {
    if (tables_.is_used())
      route_.for_elements(
          [&](std::int64_t first, std::int64_t count) { tables_.join(first, count, elements_ + first); });
    return true;
  }

private:
  const Route &route_;
  T *elements_;
  std::size_t leaf_;
  Tables<T, Update> tables_;
};

/// Calls `visit` with what an update of integers does, and with the value for which it does nothing.
template <class Visit> void with_update(Primitive type, Atomic atomic, const Visit &visit) {
  const auto with_type = [&]<class T>(T) {
    using Word = std::make_unsigned_t<T>;
    switch (atomic) {
    case Atomic::Add: visit(std::plus(), Word{0}); break;
    case Atomic::Min: visit(Lesser(), std::numeric_limits<T>::max()); break;
    case Atomic::Max: visit(Greater(), std::numeric_limits<T>::min()); break;
    case Atomic::And: visit(std::bit_and(), ~Word{0}); break;
    case Atomic::Or: visit(std::bit_or(), Word{0}); break;
    case Atomic::Xor: visit(std::bit_xor(), Word{0}); break;
    case Atomic::Store:
    case Atomic::Keep: break;
    }
  };
  switch (type) {
  case Primitive::I32: with_type(std::int32_t{}); break;
  case Primitive::U32: with_type(std::uint32_t{}); break;
  case Primitive::I64: with_type(std::int64_t{}); break;
  case Primitive::U64: with_type(std::uint64_t{}); break;
  default:
    if (atomic != Atomic::Store && atomic != Atomic::Keep)
      internal_error("an update has no atomic of its type");
  }
}

class Permuter {
public:
  explicit Permuter(const Job &job)
      : job_(job), body_(*job.kernel.as<analysis::PermuteBody>()), leaves_(accumulator_of(job.kernel)) {
    for (unsigned leaf = 0; leaf < leaves_.size(); ++leaf)
      result_.add(job.memory_of({body_.updated, leaf}), size_of(leaves_[leaf]));
  }

  void run() const {
    // With no element, the values can only fault.
    if (body_.updated->as<ir::Permute>()->is_unique || job_.runs == 0)
      job_.team.share(job_.threads, divide_up(job_.size, job_.layout.chunk),
                      [&](Tickets &tickets) { update_in_place(tickets); });
    else
      accumulate();
  }

private:
  void accumulate() const {
    std::size_t bytes = 0;
    std::vector<std::size_t> sums;
    for (std::size_t leaf = 0; leaf < leaves_.size(); ++leaf) {
      const bool is_sum = ir::is_float(leaves_[leaf]) && body_.atomics[leaf] == Atomic::Add;
      bytes += size_of(leaves_[leaf]) * (is_sum ? 2 : 1);
      if (is_sum)
        sums.push_back(leaf);
    }
    const Route route(job_, bytes, !sums.empty());
    std::vector<std::unique_ptr<LeafUpdater>> updaters = make_exact_sums(job_, route, result_, sums);
    for (std::size_t leaf = 0; leaf < leaves_.size(); ++leaf)
      if (!llvm::is_contained(sums, leaf))
        with_update(leaves_[leaf], body_.atomics[leaf], [&]<class Update, class T>(Update, T identity) {
          updaters.push_back(std::make_unique<IntegerUpdater<T, Update>>(route, result_, leaf, identity));
        });
    do {
      route.send_values([&](const Updates &updates) {
        // With nothing to update, it still looks for faults.
        bool is_wanted = updaters.empty();
        for (const std::unique_ptr<LeafUpdater> &updater : updaters)
          is_wanted |= updater->take(updates);
        return is_wanted;
      });
      std::erase_if(updaters,
                    [](const std::unique_ptr<LeafUpdater> &updater) { return updater->end_pass(); });
    } while (!updaters.empty());
  }

  void update_in_place(Tickets &tickets) const {
    const std::int64_t chunk = job_.layout.chunk;
    const std::int64_t strip = std::min({most_updates, chunk, job_.size});
    // The old values follow the new.
    const Columns values(followed_by(leaves_, Primitive::I64), (2 * strip) + update_slack);
    Worker worker(job_);
    for (std::int64_t task = 0; tickets.take(task);)
      for (std::int64_t first = task * chunk, end = std::min(first + chunk, job_.size); first < end;
           first += strip) {
        const std::int64_t count = std::min(strip, end - first);
        worker.walk(Entry::Element, values, first, count, 0, 0);
        const std::span places(values.at<std::uint64_t>(leaves_.size()), drop_the_lost(job_, values, count));
        if (job_.has(Entry::Combine) && !places.empty()) {
          for (std::size_t leaf = 0; leaf < leaves_.size(); ++leaf)
            gather_slots(result_.at(leaf), values.at(leaf, strip), values.bytes_of(leaf), places);
          worker.call(Entry::Combine, values, std::ssize(places), 0, strip, 0);
        }
        for (std::size_t leaf = 0; leaf < leaves_.size(); ++leaf)
          update_leaf(leaf, values, places);
      }
  }

  void update_leaf(std::size_t leaf, const Columns &values, std::span<const std::uint64_t> places) const {
    if (body_.atomics[leaf] == Atomic::Store)
      scatter_slots(values.at(leaf), result_.at(leaf), values.bytes_of(leaf), places);
    else if (!places.empty())
      with_update(leaves_[leaf], body_.atomics[leaf], [&]<class T>(auto update, T) {
        T *elements = result_.at<T>(leaf);
        for (const T *value = values.at<T>(leaf); const std::uint64_t place : places)
          write_at(elements + place, update(read_at(elements + place), *value++));
      });
  }

  const Job &job_;
  const analysis::PermuteBody &body_;
  std::vector<Primitive> leaves_;
  Columns result_;
};

} // namespace

void run_permute(const Job &job) {
  if (job.size > 0)
    Permuter(job).run();
}

} // namespace gridfold::runtime::cpu
