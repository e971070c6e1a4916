#include "runtime/split/team.h"

#include "support/error.h"

#include <llvm/ADT/STLExtras.h>

namespace gridfold {
namespace runtime::split {
namespace {

/// Every rank is throwing it, or no collective can be trusted any more.
struct AgreedError : Error {
  using Error::Error;
};

void check_collective(int status) {
  if (status != 0)
    throw AgreedError(ErrorKind::Driver,
                      fmt::format("ranks: a collective failed, with the status {}", status));
}

} // namespace

Team::Team(const std::optional<Ranks> &ranks) {
  if (!ranks)
    return;
  if (ranks->rank < 0 || ranks->rank >= ranks->size || !ranks->all_gather || !ranks->all_to_all)
    fail(ErrorKind::InvalidArgument,
         "ranks: needs both collectives, and a rank below its size; got rank {} of {}", ranks->rank,
         ranks->size);
  ranks_ = *ranks;
}

std::vector<std::string> Team::gather_bytes(std::string_view mine, const std::vector<Status> &all,
                                            bool may_fail) {
  constexpr std::size_t surely_available = 1 << 20;
  std::size_t longest = 1;
  for (const Status &status : all)
    longest = std::max(longest, status.bytes);
  std::string padded(mine);
  padded.resize(longest);
  std::string everything(longest * all.size(), '\0');
  if (may_fail && everything.size() > surely_available)
    meet({});
  check_collective(ranks_.all_gather(ranks_.user, padded.data(), everything.data(), longest));
  std::vector<std::string> each;
  each.reserve(all.size());
  for (const Status &status : all)
    each.push_back(everything.substr(each.size() * longest, status.bytes));
  return each;
}

std::vector<Team::Status> Team::meet(std::string_view mine, std::uint64_t failure) {
  const Status own{history_, mine.size(), failure};
  std::vector<Status> all(size());
  check_collective(ranks_.all_gather(ranks_.user, &own, all.data(), sizeof own));
  if (const auto failed = llvm::find_if(all, [](const Status &status) { return status.failure != 0; });
      failed != all.end()) {
    for (Status &status : all)
      status.bytes = status.failure != 0 ? status.bytes : 0;
    const std::vector<std::string> messages = gather_bytes(failure != 0 ? mine : "", all, false);
    const std::string &first = messages[failed - all.begin()];
    throw AgreedError(static_cast<ErrorKind>(failed->failure - 1),
                      llvm::count(messages, first) == size()
                          ? first
                          : fmt::format("{} (on rank {})", first, failed - all.begin()));
  }
  if (llvm::any_of(all, [&](const Status &status) { return status.history != history_; }))
    throw AgreedError(
        ErrorKind::InvalidArgument,
        "ranks: they have taken different steps; all must make the same calls, and where a condition "
        "rests on an approximate function, have the same kind of device");
  return all;
}

std::vector<std::string> Team::gather(std::string_view mine) {
  note(1);
  return size() == 1 ? std::vector{std::string(mine)} : gather_bytes(mine, meet(mine), true);
}

void Team::exchange(const std::vector<gf_bytes> &sends, const std::vector<gf_bytes> &receives) {
  if (size() == 1)
    return;
  note(2);
  meet({});
  check_collective(ranks_.all_to_all(ranks_.user, sends.data(), receives.data()));
}

void Team::together(llvm::function_ref<void()> work) {
  if (size() == 1)
    return work();
  const auto code_of = [](ErrorKind kind) { return static_cast<std::uint64_t>(kind) + 1; };
  try {
    work();
  } catch (const AgreedError &) {
    throw;
  } catch (const Error &error) {
    meet(error.what(), code_of(error.kind()));
  } catch (const std::bad_alloc &) {
    meet("the host is out of memory", code_of(ErrorKind::OutOfMemory));
  } catch (const std::exception &error) {
    meet(error.what(), code_of(ErrorKind::InvalidArgument));
  } catch (...) {
    meet("a callback threw an exception", code_of(ErrorKind::InvalidArgument));
  }
  meet({});
}

} // namespace runtime::split

void together(const Ranks &ranks, const std::function<void()> &work) {
  runtime::split::Team(ranks).together(work);
}

std::vector<std::string> all_gather(const Ranks &ranks, std::string_view mine) {
  return runtime::split::Team(ranks).gather(mine);
}

} // namespace gridfold
