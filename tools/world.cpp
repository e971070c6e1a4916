#include "tools/world.h"

#include "tools/common.h"

#include <gridfold/version.h>

#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

namespace gridfold::tool {

World::World(bool may_join) {
  // Those of Open MPI, of MPICH and its kin, and of Slurm.
  constexpr std::array launchers{"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"};
  if (!may_join ||
      std::ranges::none_of(launchers, [](const char *name) { return std::getenv(name) != nullptr; }))
    return;
  Dl_info library{};
  dladdr(version(), &library);
  const std::filesystem::path path = std::filesystem::path(library.dli_fname)
                                         .replace_filename(fmt::format("libgridfold-mpi-{}.so", version()));
  // MPI's own plugins look for its symbols.
  void *module = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (!module)
    refuse("--split under mpirun needs a gridfold that was built with this machine's MPI: {}", dlerror());
  reinterpret_cast<decltype(&gridfold_start_mpi)>(dlsym(module, "gridfold_start_mpi"))(&job_.emplace());
}

int World::claim_device(Options &options) const {
  if (!job_ || job_->local_size == 1)
    return 1;
  const bool may_use_gpu = options.backend == Backend::Auto || options.backend == Backend::Cuda;
  if (const int gpus = may_use_gpu && !options.device ? Device::count() : 0; gpus > 0) {
    options.device = Device::open(job_->local_rank % gpus);
    return (job_->local_size + gpus - 1) / gpus;
  }
  const int share = std::max(static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)) / job_->local_size, 1);
  if (cpu_set_t cores; options.cpu.threads == 0 && sched_getaffinity(0, sizeof cores, &cores) == 0 &&
                       CPU_COUNT(&cores) > share)
    options.cpu.threads = share;
  return job_->local_size;
}

void World::together(const std::function<void()> &work) const {
  if (job_)
    gridfold::together(job_->ranks, work);
  else
    work();
}

std::vector<std::string> World::all_gather(const std::string &mine) const {
  return job_ ? gridfold::all_gather(job_->ranks, mine) : std::vector{mine};
}

} // namespace gridfold::tool
