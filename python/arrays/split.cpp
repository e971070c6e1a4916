#include "python/arrays/split.h"

#include "python/arrays/calls.h"

#include <gridfold/runtime/split.h>

namespace gridfold::python {
namespace {

/// From a `gridfold.Ranks`, or None for a process that is alone.
class LentRanks {
public:
  explicit LentRanks(nb::handle object)
      : object_(object),
        ranks_{object.is_none() ? 0 : nb::cast<int>(object.attr("rank")),
               object.is_none() ? 1 : nb::cast<int>(object.attr("size")), this, gather, exchange} {}
  LentRanks(const LentRanks &) = delete;
  LentRanks &operator=(const LentRanks &) = delete;

  const Ranks &ranks() const { return ranks_; }

  /// What a collective has raised takes the place of the library's error.
  void together(const std::function<void()> &work) const {
    try {
      gridfold::together(ranks_, work);
    } catch (const Error &) {
      if (failure_)
        std::rethrow_exception(failure_);
      throw;
    }
  }

private:
  static nb::object view_of(const void *data, std::size_t size) {
    static char nothing = 0;
    return nb::steal(
        PyMemoryView_FromMemory(size == 0 ? &nothing : static_cast<char *>(const_cast<void *>(data)),
                                static_cast<Py_ssize_t>(size), PyBUF_WRITE));
  }

  template <class Call> static int attempt(void *user, const Call &call) {
    auto &self = *static_cast<LentRanks *>(user);
    const nb::gil_scoped_acquire acquired;
    try {
      call(self);
      return 0;
    } catch (const nb::python_error &) {
      self.failure_ = std::current_exception();
      return 1;
    }
  }

  static int gather(void *user, const void *mine, void *all, std::size_t bytes) {
    return attempt(user, [&](const LentRanks &self) {
      self.object_.attr("all_gather")(view_of(mine, bytes), view_of(all, bytes * self.ranks_.size));
    });
  }

  static int exchange(void *user, const gf_bytes *sends, const gf_bytes *receives) {
    return attempt(user, [&](const LentRanks &self) {
      const auto views_of = [&](const gf_bytes *runs) {
        nb::list views;
        for (const gf_bytes &run : std::span(runs, self.ranks_.size))
          views.append(view_of(run.data, run.size));
        return views;
      };
      self.object_.attr("all_to_all")(views_of(sends), views_of(receives));
    });
  }

  nb::handle object_;
  Ranks ranks_;
  std::exception_ptr failure_;
};

/// The leaves of this rank's part of each output.
nb::list run_parts(const Executable &executable, const std::string &size, nb::handle arguments,
                   nb::handle ranks, int ordinal) {
  const LentRanks lent(ranks);
  const auto check_signals = [](const Progress &) {
    const nb::gil_scoped_acquire acquired;
    if (PyErr_CheckSignals() != 0)
      throw nb::python_error();
  };
  std::vector<Part> parts;
  lent.together([&] {
    const std::vector<Array> inputs = arrays_for(executable.program().inputs(), arguments);
    const std::vector<Source> sources(inputs.begin(), inputs.end());
    parts = without_gil([&] {
      return run_split(executable, size, sources, {.ranks = lent.ranks(), .progress = check_signals});
    });
  });
  nb::list leaves;
  for (const Part &part : parts) {
    const Array &output = *part.array;
    const std::optional<Lane> lane = output.device() ? std::optional(Lane(ordinal, {})) : std::nullopt;
    for (std::size_t leaf = 0; leaf < output.type().leaves().size(); ++leaf)
      leaves.append(
          Tensor{leaf_of(output, leaf, output.type().leaves()[leaf], lane ? &*lane : nullptr), lane, true});
  }
  return leaves;
}

} // namespace

void bind_split(nb::module_ &module) {
  module.def("run_split", run_parts, "executable"_a, "size"_a, "arguments"_a, "ranks"_a.none(), "ordinal"_a,
             nb::sig("def run_split(executable: Executable, size: str, arguments: object, ranks: object, "
                     "ordinal: int) -> list[Array]"));
  module.def(
      "complain",
      [](nb::handle ranks, const std::string &complaint) {
        LentRanks(ranks).together([&] { refuse("{}", complaint); });
      },
      "ranks"_a, "complaint"_a);
}

} // namespace gridfold::python
