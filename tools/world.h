// The processes that share a run of the command.
#pragma once

#include "tools/mpi/start.h"

#include <gridfold/runtime/split.h>

namespace gridfold::tool {

class World {
public:
  /// Unless it `may_join` and a launcher such as mpirun started it, this process is alone.
  explicit World(bool may_join);

  std::optional<Ranks> ranks() const { return job_ ? std::optional(job_->ranks) : std::nullopt; }
  int rank() const { return job_ ? job_->ranks.rank : 0; }
  int size() const { return job_ ? job_->ranks.size : 1; }
  bool is_one_machine() const { return !job_ || job_->local_size == size(); }

  /// Gives this rank a GPU of its machine, or its share of the cores, unless the options name those. Returns
  /// how many ranks then share its memory.
  int claim_device(Options &options) const;

  /// If the work throws on any rank, this throws on all.
  void together(const std::function<void()> &work) const;
  std::vector<std::string> all_gather(const std::string &mine) const;

private:
  std::optional<Job> job_;
};

} // namespace gridfold::tool
