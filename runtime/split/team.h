// The ranks of a run, with errors agreed among them. Every collective starts with the same small all-gather,
// in which a rank may say that it has failed. So one that fails meets the others at whichever collective is
// next.
#pragma once

#include <gridfold/runtime/split.h>

#include <llvm/ADT/STLFunctionalExtras.h>

namespace gridfold::runtime::split {

class Team {
public:
  /// With no ranks, this process is alone.
  explicit Team(const std::optional<Ranks> &ranks);

  int rank() const { return ranks_.rank; }
  int size() const { return ranks_.size; }

  /// Ranks that have not noted the same events by their next collective get an error there.
  void note(std::uint64_t event) { history_ = (history_ * 0x100000001b3) + event + 1; }

  std::vector<std::string> gather(std::string_view mine);
  void exchange(const std::vector<gf_bytes> &sends, const std::vector<gf_bytes> &receives);
  /// If `work` throws on any rank, this throws on all.
  void together(llvm::function_ref<void()> work);

private:
  struct Status {
    std::uint64_t history;
    /// Of what follows.
    std::uint64_t bytes;
    /// 0, or 1 more than the kind of an error, whose message follows.
    std::uint64_t failure;
  };

  /// Throws if any rank has failed.
  std::vector<Status> meet(std::string_view mine, std::uint64_t failure = 0);
  std::vector<std::string> gather_bytes(std::string_view mine, const std::vector<Status> &all, bool may_fail);

  Ranks ranks_{0, 1, nullptr, nullptr, nullptr};
  std::uint64_t history_ = 0;
};

} // namespace gridfold::runtime::split
