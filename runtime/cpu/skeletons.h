// The control flow of each kind of kernel. Each of these has a file, which opens with its algorithm.
#pragma once

#include "runtime/cpu/worker.h"

namespace gridfold::runtime::cpu {

void run_map(const Job &job);
void run_fold(const Job &job);
void run_scan(const Job &job);
/// A scan that `is_filter`.
void run_filter(const Job &job);
/// A fold or a scan with a lane axis.
void run_across(const Job &job);
void run_permute(const Job &job);
void run_sort(const Job &job);
void run_chain(const Job &job);

} // namespace gridfold::runtime::cpu
