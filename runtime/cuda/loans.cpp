#include "runtime/cuda/loans.h"

#include "runtime/cuda/backlog.h"

namespace gridfold::runtime {

Loans::~Loans() {
  if (owners_)
    queue_->context().backlog().hold(std::move(shared_fence_ ? shared_fence_ : fence_), turn_,
                                     std::move(owners_));
}

void Loans::add(const std::shared_ptr<void> &owner) {
  // An owner may have a deleter and no pointer.
  if (owner.use_count() == 0)
    return;
  if (!owners_) {
    fence_ = std::make_shared<Fence>(queue_->context());
    owners_ = std::make_shared<decltype(owners_)::element_type>();
  }
  owners_->push_back(owner);
}

void Loans::enqueue(llvm::function_ref<void()> work, const Loans *others) const {
  try {
    work();
    note_work(others);
  } catch (...) {
    queue_->context().clean_up([&](const Driver &) { note_work(others); });
    throw;
  }
}

void Loans::note_work(const Loans *others) const {
  if (others && !fence_) {
    others->note_work();
    return;
  }
  queue_->note_work();
  if (!fence_)
    return;
  const Turn turn = queue_->take_turn();
  fence_->record(queue_->stand_in().handle());
  turn_ = turn;
  shared_fence_ = nullptr;
  if (others) {
    others->shared_fence_ = fence_;
    others->turn_ = turn;
  }
}

} // namespace gridfold::runtime
