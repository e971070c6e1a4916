// Policies in both directions: Python's for the planner, and the built-in ones for Python.
#include "python/binding/parts.h"

namespace gridfold::python {
namespace {

/// The planner's model lives only as long as its question, and Python may keep this for longer.
class LentModel {
public:
  explicit LentModel(const KernelModel &model) : LentModel(model, std::make_shared<bool>(true)) {}

  const KernelModel &get() const {
    if (!*is_lent_)
      refuse("policy: a kernel can be asked only until the policy returns");
    return *model_;
  }
  LentModel layout(int index) const { return {get().layout(index), is_lent_}; }
  const KernelTraits &traits() const { return traits_; }
  void take_back() { *is_lent_ = false; }

private:
  LentModel(const KernelModel &model, std::shared_ptr<bool> is_lent)
      : model_(&model), traits_(model.traits()), is_lent_(std::move(is_lent)) {}

  const KernelModel *model_;
  KernelTraits traits_;
  /// Its layouts share this.
  std::shared_ptr<bool> is_lent_;
};

struct BuiltInPolicy {
  Policy policy;
};

Launch ask_python(nb::handle function, const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
                  const LaunchConstraints &constraints) {
  const nb::gil_scoped_acquire acquired;
  const nb::object lent = nb::cast(LentModel(kernel));
  const auto take_back = [](LentModel *model) { model->take_back(); };
  const std::unique_ptr<LentModel, decltype(take_back)> loan(nb::inst_ptr<LentModel>(lent));
  const nb::object answer = function(lent, DeviceProfile(device), n, LaunchConstraints(constraints));
  if (!nb::isinstance<Launch>(answer))
    throw Error(
        ErrorKind::InvalidLaunch,
        fmt::format("policy: must return a gridfold.Launch, but returned {}", nb::repr(answer).c_str()));
  return nb::cast<Launch>(answer);
}

void bind_traits(nb::module_ &module) {
  record<KernelTraits>(module, "KernelTraits")
      .GRIDFOLD_FIELD(KernelTraits, name)
      .GRIDFOLD_FIELD(KernelTraits, operations)
      .GRIDFOLD_FIELD(KernelTraits, fingerprint)
      .def_prop_ro("skeleton", [](const KernelTraits &traits) { return name_of(traits.skeleton); })
      .GRIDFOLD_FIELD(KernelTraits, layout)
      .GRIDFOLD_FIELD(KernelTraits, least_block)
      .GRIDFOLD_FIELD(KernelTraits, max_items)
      .GRIDFOLD_FIELD(KernelTraits, vector_width)
      .GRIDFOLD_FIELD(KernelTraits, read_bytes)
      .GRIDFOLD_FIELD(KernelTraits, written_bytes)
      .GRIDFOLD_FIELD(KernelTraits, accumulator_bytes)
      .GRIDFOLD_FIELD(KernelTraits, element_cost)
      .GRIDFOLD_FIELD(KernelTraits, combine_cost)
      .GRIDFOLD_FIELD(KernelTraits, output_cost)
      .GRIDFOLD_FIELD(KernelTraits, commutes);
}

void bind_models(nb::module_ &module) {
  nb::class_<LentModel>(module, "KernelModel", "A kernel on a device, as a policy sees it.")
      .def_prop_ro("traits", [](const LentModel &k) { return k.traits(); })
      .def_prop_ro("layouts", [](const LentModel &k) { return k.get().layouts(); })
      .def("layout", &LentModel::layout, "index"_a)
      .def(
          "tile", [](const LentModel &k, int block, int items) { return k.get().tile(block, items); },
          "block"_a, "items"_a)
      .def(
          "grid",
          [](const LentModel &k, std::int64_t n, int block, int items) {
            return k.get().grid(n, block, items);
          },
          "n"_a, "block"_a, "items"_a)
      .def(
          "dynamic_smem",
          [](const LentModel &k, int block, int items) { return k.get().dynamic_smem(block, items); },
          "block"_a, "items"_a)
      .def(
          "resources", [](const LentModel &k, int items) { return k.get().resources(items); }, "items"_a,
          WithoutGil())
      .def(
          "occupancy",
          [](const LentModel &k, int block, int items) { return k.get().occupancy(block, items); }, "block"_a,
          "items"_a, WithoutGil())
      .def(
          "best_block", [](const LentModel &k, int items) { return k.get().best_block(items); }, "items"_a,
          WithoutGil());
}

} // namespace

Policy policy_of(nb::handle policy) {
  if (nb::isinstance<nb::str>(policy))
    return parse_policy(nb::cast<std::string_view>(policy));
  if (nb::isinstance<BuiltInPolicy>(policy))
    return nb::cast<const BuiltInPolicy &>(policy).policy;
  if (PyCallable_Check(policy.ptr()) == 0)
    refuse("policy: must be a name or a function, but is {}", nb::repr(policy).c_str());
  // nanobind's wrapper takes the GIL to count references, on whatever thread the library copies or drops it.
  return [function = nb::detail::pyfunc_wrapper(policy.ptr())](const auto &...question) {
    return ask_python(function.f, question...);
  };
}

std::map<std::string, Policy> policies_of(const nb::dict &policies) {
  std::map<std::string, Policy> all;
  for (const auto &[name, policy] : policies)
    all.emplace(nb::str(name).c_str(), policy_of(policy));
  return all;
}

void bind_policies(nb::module_ &module) {
  bind_traits(module);
  bind_models(module);
  const LaunchConstraints none;
  record<LaunchConstraints>(module, "LaunchConstraints")
      .def(nb::init<int, int, std::size_t>(), "min_block"_a = none.min_block, "max_block"_a = none.max_block,
           "max_dynamic_smem"_a = none.max_dynamic_smem)
      .GRIDFOLD_FIELD(LaunchConstraints, min_block)
      .GRIDFOLD_FIELD(LaunchConstraints, max_block)
      .GRIDFOLD_FIELD(LaunchConstraints, max_dynamic_smem);
  record<Launch>(module, "Launch")
      .def(
          "__init__",
          [](Launch *self, int block, std::int64_t grid, int items, const std::string &reason, int layout) {
            new (self) Launch{
                .block = block, .grid = grid, .items_per_thread = items, .reason = reason, .layout = layout};
          },
          "block"_a, "grid"_a, "items_per_thread"_a = 1, "reason"_a = "", "layout"_a = 0)
      .def_rw("block", &Launch::block)
      .def_rw("grid", &Launch::grid)
      .def_rw("items_per_thread", &Launch::items_per_thread)
      .def_rw("reason", &Launch::reason)
      .def_rw("layout", &Launch::layout);
  nb::class_<BuiltInPolicy>(module, "Policy", "A built-in policy, which one of your own may call.")
      .def(
          "__init__",
          [](BuiltInPolicy *self, std::string_view text) { new (self) BuiltInPolicy{parse_policy(text)}; },
          "spelling"_a)
      .def_static("names", policy_names)
      .def(
          "__call__",
          [](const BuiltInPolicy &self, const LentModel &kernel, const DeviceProfile &device, std::int64_t n,
             const LaunchConstraints &constraints) {
            return self.policy(kernel.get(), device, n, constraints);
          },
          "kernel"_a, "device"_a, "n"_a, "constraints"_a, WithoutGil());
}

} // namespace gridfold::python
