#include "tests/support/cold_device.h"

#include "runtime/cache/background.h"
#include "runtime/cuda/gpu.h"
#include "support/access.h"
#include "support/error.h"

#include <latch>
#include <set>

namespace gridfold::test {

struct ColdDevice::Record {
  std::mutex mutex;
  std::set<codegen::CompileRequest> compiled;
  std::atomic<bool> is_broken = false;
};

Device ColdDevice::open(const Device &like, const runtime::Driver *table,
                        const std::shared_ptr<Record> &record) {
  const runtime::Gpu &gpu = *detail::Access::impl(like);
  const auto compile = [record, real = gpu.compiler](const codegen::CompileRequest &request) {
    if (record->is_broken)
      fail(ErrorKind::Compile, "compile {}: the compiler is broken", request.name);
    std::shared_ptr<const codegen::Binary> binary = real(request);
    const std::scoped_lock lock(record->mutex);
    record->compiled.insert(request);
    return binary;
  };
  const auto is_compiled = [record](const codegen::CompileRequest &request) {
    const std::scoped_lock lock(record->mutex);
    return record->compiled.contains(request);
  };
  return detail::Access::wrap<Device>(std::make_shared<runtime::Gpu>(
      std::make_shared<runtime::Context>(table ? *table : gpu.context->driver(), 0), compile, is_compiled));
}

ColdDevice::ColdDevice(const Device &like, const runtime::Driver *table)
    : record_(std::make_shared<Record>()), device_(open(like, table, record_)) {
  const std::shared_future<void> opened = gate_.get_future();
  for (unsigned i = 0; i < runtime::background_threads(); ++i)
    runtime::run_in_background([opened] { opened.wait(); });
}

ColdDevice::~ColdDevice() { set_broken(true); }

void ColdDevice::let_compile() {
  gate_ = {};
  // Once every thread has one of these, all earlier jobs have ended.
  const auto all_there = std::make_shared<std::latch>(runtime::background_threads() + 1);
  for (unsigned i = 0; i < runtime::background_threads(); ++i)
    runtime::run_in_background([all_there] { all_there->arrive_and_wait(); });
  all_there->arrive_and_wait();
}

void ColdDevice::set_broken(bool is_broken) { record_->is_broken = is_broken; }

std::size_t ColdDevice::compiled() const {
  const std::scoped_lock lock(record_->mutex);
  return record_->compiled.size();
}

std::size_t ColdDevice::compiled_plain() const {
  const std::scoped_lock lock(record_->mutex);
  return std::ranges::count_if(record_->compiled, [](const codegen::CompileRequest &request) {
    return request.source.find("#include \"plain_") != std::string::npos;
  });
}

} // namespace gridfold::test
