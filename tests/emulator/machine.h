// The link between a kernel built for the host and the scheduler that runs it. It includes nothing, so that
// kernels compile quickly.
#pragma once

namespace gridfold::emulator {

/// What the running thread sees.
class Machine {
public:
  int thread = 0;
  int block_size = 0;
  long long block = 0;
  long long grid_size = 0;
  unsigned char *shared = nullptr;
  unsigned long long shared_bytes = 0;

  /// Waits for the whole warp, and returns the word that each of its 32 lanes brought.
  virtual const unsigned *exchange(unsigned word) = 0;
  virtual void barrier(int id, int threads) = 0;
  virtual void cluster_barrier() = 0;
  /// That of the cluster's block of this rank.
  virtual unsigned char *shared_of(int rank) = 0;
  /// The bytes arrive only when the thread calls `finish_copies`.
  virtual void start_copy(void *target, const void *source, unsigned bytes) = 0;
  virtual void finish_copies() = 0;
  /// Stops the launch unless these bytes are aligned and lie in the block's shared memory.
  virtual void check_shared(const void *address, unsigned bytes) = 0;
  /// Lets any other thread run. `polling` says that this thread may be going round in a circle.
  virtual void yield(bool polling) = 0;
  /// Stops the launch unless these bytes are aligned and lie in one allocation.
  virtual void check_access(const void *address, unsigned bytes) = 0;

protected:
  ~Machine() = default;
};

using Entry = void (*)(Machine *machine, const void *arguments);

} // namespace gridfold::emulator
