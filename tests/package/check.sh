#!/usr/bin/env bash
# Usage: check.sh archive|git BUILD_FOLDER CUDA_ROOT
# Builds and runs a consumer that sees nothing of the checkout: from the unpacked and moved archive, or from the last commit.
# The commit is built against the wheels in GRIDFOLD_OLDEST_CUDA, if that is set.
set -euxo pipefail
way=$1 build=$2 cuda_root=$3
root=$(cd "$(dirname "$0")/../.." && pwd)
if [[ $way == git ]]; then
  # ccache knows a file again only at the same path.
  work=$build/package-git
  rm -rf "$work"
  mkdir "$work"
else
  work=$(mktemp -d)
fi
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$root"/tests/package/consumer/CMakeLists.txt "$root"/examples/{c_api.c,drawdown.cpp,drawdown.gf} .

prints() { [[ $("${@:2}") == *"$1"* ]]; }

consume() { # LANGUAGES CMAKE_ARG...
  rm -rf out
  cmake -S . -B out -G Ninja --log-level=WARNING "-DLANGUAGES=$1" "${@:2}"
  cmake --build out --parallel "$(nproc)"
  prints "running maximum: 3 3 4 4 5" out/from_c
  [[ $1 == C ]] || prints "worst drawdown: 0.375" out/from_cpp
}

if [[ $way == git ]]; then
  commit=$(git -C "$root" rev-parse HEAD) || exit 77
  consume "C;CXX" "-DGIT_URL=file://$root" "-DGIT_TAG=$commit" \
    "-DGRIDFOLD_CUDA_ROOT=${GRIDFOLD_OLDEST_CUDA:-$cuda_root}"
  [[ -n ${GRIDFOLD_OLDEST_CUDA:-} ]] || exit 0
  prints "compiled by NVRTC 12.0" out/from_cpp
  # Only the library's run path leads to this NVRTC, and a sanitizer's wrapper hides that from the loader.
  cc -shared -fPIC -D_GNU_SOURCE -x c - -o wrapper.so <<'END'
#include <dlfcn.h>
void *dlopen(const char *name, int flags) {
  void *(*real)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
  return real(name, flags);
}
END
  prints "compiled by NVRTC 12.0" env "LD_PRELOAD=$work/wrapper.so" out/from_cpp
  exit
fi

cpack --config "$build/CPackConfig.cmake" -B packed
tar -xf packed/gridfold-*.tar.gz
mv gridfold-*/ moved
if grep -rIlF -e "$root" -e "$build" moved; then exit 1; fi
prints "worst: f32 = 0.5" moved/bin/gridfold run drawdown.gf --input 'prices=[2, 1]'
prints "worst: f32 = 0.5" moved/bin/gridfold run drawdown.gf --input 'prices=[2, 1]' --backend cpu
printf 'day,close\nMon,2\nTue,1\n' >quotes.csv
for input in quotes.csv:close "$root/tests/fuzz/seeds/stored.npz:prices"; do
  prints "worst: f32 = 0.5" moved/bin/gridfold run drawdown.gf --input "prices=$input"
done
consume "C;CXX" "-DCMAKE_PREFIX_PATH=$work/moved"
consume C "-DCMAKE_PREFIX_PATH=$work/moved"
read -ra flags < <(pkg-config --cflags --libs "$(find "$work/moved" -name gridfold.pc)")
cc c_api.c "${flags[@]}" -o from_pkg_config
prints "running maximum: 3 3 4 4 5" ./from_pkg_config

examples=$work/moved/share/doc/gridfold/examples
cmake -S "$examples" -B examples -G Ninja --log-level=WARNING "-DCMAKE_PREFIX_PATH=$work/moved"
cmake --build examples --target spmv
prints "agrees with the plain code" examples/spmv

moved/bin/gridfold emit "$examples/drawdown.gf" --as cuda --device h100 --output kernels.cu
prints registers moved/bin/gridfold occupancy kernels.cu --device h100 --option=-std=c++20 \
  "--option=-I$work/moved/include/gridfold/device"
# NVIDIA's wheels have no compiler driver.
if command -v nvcc >/dev/null; then
  nvcc -std=c++20 --expt-relaxed-constexpr -fmad=false -I moved/include/gridfold/device -cubin kernels.cu
fi
