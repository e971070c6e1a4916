#include "tests/support/thread_ranks.h"

#include "runtime/split/slabs.h"
#include "tests/support/arrays.h"

#include <gridfold/support/error.h>

#include <barrier>
#include <cstring>
#include <numeric>
#include <thread>

namespace gridfold::test {
namespace {

struct Meeting {
  std::barrier<> barrier;
  /// What each rank offers to each.
  std::vector<std::vector<gf_bytes>> offers;
};

struct Member {
  Meeting *meeting;
  int rank;
  std::size_t sent = 0;

  int swap(std::vector<gf_bytes> offer, const std::vector<gf_bytes> &receives) const {
    meeting->offers[rank] = std::move(offer);
    meeting->barrier.arrive_and_wait();
    bool agrees = true;
    for (std::size_t peer = 0; peer < receives.size(); ++peer) {
      const gf_bytes &offered = meeting->offers[peer][rank];
      agrees &= offered.size == receives[peer].size;
      if (agrees && offered.size > 0)
        std::memcpy(receives[peer].data, offered.data, offered.size);
    }
    meeting->barrier.arrive_and_wait();
    return agrees ? 0 : 1;
  }
};

int gather_among_threads(void *user, const void *mine, void *all, std::size_t bytes) {
  auto &member = *static_cast<Member *>(user);
  std::vector<gf_bytes> receives(member.meeting->offers.size());
  for (std::size_t peer = 0; peer < receives.size(); ++peer)
    receives[peer] = {static_cast<char *>(all) + (peer * bytes), bytes};
  member.sent += bytes;
  return member.swap(std::vector(receives.size(), gf_bytes{const_cast<void *>(mine), bytes}), receives);
}

int exchange_among_threads(void *user, const gf_bytes *sends, const gf_bytes *receives) {
  auto &member = *static_cast<Member *>(user);
  const std::size_t count = member.meeting->offers.size();
  for (const gf_bytes &each : std::span(sends, count))
    member.sent += each.size;
  return member.swap({sends, sends + count}, {receives, receives + count});
}

} // namespace

RanksOutcome on_ranks(int count, const std::function<void(const Ranks &)> &work) {
  Meeting meeting{std::barrier<>(count), std::vector<std::vector<gf_bytes>>(count)};
  std::vector<Member> members(count);
  RanksOutcome outcome{std::vector<std::string>(count)};
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int rank = 0; rank < count; ++rank)
    threads.emplace_back([&, rank] {
      members[rank] = {&meeting, rank};
      try {
        work({rank, count, &members[rank], gather_among_threads, exchange_among_threads});
      } catch (const std::exception &error) {
        outcome.errors[rank] = error.what();
      }
    });
  threads.clear();
  for (const Member &member : members)
    outcome.most_sent = std::max(outcome.most_sent, member.sent);
  return outcome;
}

std::vector<Source> parts_of(const SplitAxes &axes, const std::vector<Array> &inputs, const Sharing &sharing,
                             int rank) {
  const auto before = [&](int each) {
    return std::reduce(sharing.weights.begin(), sharing.weights.begin() + each);
  };
  const int all = before(static_cast<int>(sharing.weights.size()));
  std::vector<Source> parts(inputs.begin(), inputs.end());
  for (std::size_t i = 0; i < inputs.size(); ++i)
    if (const std::optional<int> axis = axes.inputs[i]) {
      const std::int64_t extent = inputs[i].shape()[*axis];
      parts[i] = runtime::split::slab_of(inputs[i], *axis,
                                         {extent * before(rank) / all, extent * before(rank + 1) / all});
    }
  return parts;
}

std::vector<Array> run_shared(const Executable &executable, const std::string &size,
                              const std::vector<Array> &inputs, const Sharing &sharing) {
  const SplitAxes axes = split_axes(executable, size);
  std::vector<std::vector<Part>> parts(sharing.weights.size());
  const RanksOutcome outcome = on_ranks(static_cast<int>(parts.size()), [&](const Ranks &ranks) {
    parts[ranks.rank] = run_split(executable, size, parts_of(axes, inputs, sharing, ranks.rank),
                                  {.ranks = ranks, .piece = sharing.piece});
  });
  for (const std::string &error : outcome.errors)
    if (error != outcome.errors[0])
      throw std::runtime_error("the ranks end differently: '" + outcome.errors[0] + "' and '" + error + "'");
  if (!outcome.errors[0].empty())
    throw Error(ErrorKind::Fault, outcome.errors[0]);

  std::vector<Array> outputs;
  for (const std::optional<int> &axis : axes.outputs) {
    const Part &first = parts[0][outputs.size()];
    const Array whole = axis ? Array::zeros(first.array->type(), first.shape) : *first.array;
    std::int64_t next = 0;
    for (const std::vector<Part> &of_rank : parts) {
      const Part &part = of_rank[outputs.size()];
      if (part.first != next || (!axis && !first_difference(*part.array, whole).empty()))
        throw std::runtime_error("the ranks' parts of an output do not fit together");
      if (!axis)
        continue;
      runtime::split::put_slab(*part.array, whole, *axis, next, std::nullopt);
      next += part.array->shape()[*axis];
    }
    outputs.push_back(whole);
  }
  return outputs;
}

} // namespace gridfold::test
