// The whole C++ interface. Whatever is in an `analysis`, `detail`, `ir` or `runtime` namespace is private.
#pragma once

#include <gridfold/analysis/tuning.h>
#include <gridfold/ir/builder.h>
#include <gridfold/ir/parse.h>
#include <gridfold/runtime/cache.h>
#include <gridfold/runtime/cuda_kernel.h>
#include <gridfold/runtime/dlpack.h>
#include <gridfold/runtime/executable.h>
#include <gridfold/runtime/measure.h>
#include <gridfold/runtime/split.h>
#include <gridfold/runtime/timeline.h>
#include <gridfold/support/error.h>
#include <gridfold/typed/collectives.h>
#include <gridfold/typed/compile.h>
#include <gridfold/typed/control.h>
#include <gridfold/typed/derived.h>
#include <gridfold/typed/foreign.h>
#include <gridfold/typed/functions.h>
#include <gridfold/typed/indexing.h>
#include <gridfold/typed/order.h>
#include <gridfold/typed/random.h>
#include <gridfold/version.h>
