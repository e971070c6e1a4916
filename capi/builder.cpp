#include "capi/handles.h"
#include "capi/value_view.h"

#include <llvm/ADT/DenseMap.h>

#include <map>

using namespace gridfold;
using namespace gridfold::capi;

struct gf_builder {
  Builder builder;
  std::vector<Value> values = {};
  llvm::DenseMap<const void *, gf_value> known = llvm::DenseMap<const void *, gf_value>();
  std::map<gf_value, ValueView> views = {};

  /// Equal expressions get one number, so that callers can compare extents.
  gf_value add(const Value &value) {
    const auto [entry, is_new] =
        known.try_emplace(value.identity(), static_cast<gf_value>(values.size()));
    if (is_new)
      values.push_back(value);
    return entry->second;
  }

  /// A copy, since building a function's body adds values.
  Value at(gf_value number) const {
    if (number < 0 || number >= std::ssize(values))
      throw Error(ErrorKind::InvalidArgument,
                  "build: " + std::to_string(number) + " is not a value of this builder");
    return values[number];
  }

  std::vector<Value> at(const gf_value *numbers, std::size_t count, const char *name) const {
    std::vector<Value> found;
    for (const gf_value number : items(numbers, count, name))
      found.push_back(at(number));
    return found;
  }

  /// A callback that writes `count` results.
  auto function(gf_function f, void *user, std::size_t count) {
    if (!f)
      null_argument("f");
    return [this, f, user, count](std::span<const Value> parameters) {
      std::vector<gf_value> numbers;
      for (const Value &parameter : parameters)
        numbers.push_back(add(parameter));
      std::vector<gf_value> results(count, GF_NO_VALUE);
      const std::uint64_t failed_before = failure_count();
      if (const gf_status status = f(this, numbers.data(), numbers.size(), user, results.data());
          status != GF_OK)
        throw CallbackFailed(status, failure_count() != failed_before,
                             "build: the function's callback failed");
      return at(results.data(), count, "result");
    };
  }

  Function function(gf_function f, void *user) {
    return [several = function(f, user, 1)](std::span<const Value> parameters) {
      return several(parameters)[0];
    };
  }

  void add_all(const std::vector<Value> &results, std::span<gf_value> out) {
    if (results.size() != out.size())
      throw Error(ErrorKind::InvalidArgument, "build: out_count is " + std::to_string(out.size()) +
                                                  ", but the results number " +
                                                  std::to_string(results.size()));
    for (std::size_t i = 0; i < out.size(); ++i)
      out[i] = add(results[i]);
  }
};

namespace {

template <class Make> gf_status build(gf_builder *builder, gf_value *out, const Make &make) {
  return guarded([&] {
    gf_value &result = require(out, "out");
    gf_builder &self = require(builder, "builder");
    result = self.add(make(self));
  });
}

Primitive primitive(const char *type) { return parse_type(text(type, "type")).primitive(); }

} // namespace

gf_status gf_builder_create(gf_builder **out) {
  return create(out, [] { return Builder(); });
}

void gf_builder_destroy(gf_builder *builder) { delete builder; }

gf_status gf_builder_finish(const gf_builder *builder, gf_program **out) {
  return create(out, [&] { return require(builder, "builder").builder.finish(); });
}

gf_status gf_value_describe(gf_builder *builder, gf_value value, gf_value_view *out) {
  return guarded([&] {
    gf_value_view &result = require(out, "out");
    gf_builder &b = require(builder, "builder");
    const auto number = [&](const Value &extent) { return b.add(extent); };
    result = b.views.try_emplace(value, b.builder, b.at(value), number).first->second.view();
  });
}

gf_status gf_build_size(gf_builder *builder, const char *name, gf_value *out) {
  return build(builder, out, [&](gf_builder &b) { return b.builder.size(text(name, "name")); });
}

gf_status gf_build_input(gf_builder *builder, const char *name, const char *type, const gf_value *extents,
                         size_t rank, gf_value *out) {
  return build(builder, out, [&](gf_builder &b) {
    return b.builder.input(text(name, "name"), parse_type(text(type, "type")),
                           b.at(extents, rank, "extents"));
  });
}

gf_status gf_build_output(gf_builder *builder, const char *name, gf_value value) {
  return guarded([&] {
    gf_builder &b = require(builder, "builder");
    b.builder.output(text(name, "name"), b.at(value));
  });
}

gf_status gf_build_fast_math(gf_builder *builder) {
  return guarded([&] { require(builder, "builder").builder.allow_fast_math(); });
}

gf_status gf_build_integer(gf_builder *builder, const char *type, int64_t value, gf_value *out) {
  return build(builder, out, [&](gf_builder &b) {
    const Primitive wanted = primitive(type);
    if (wanted == Primitive::Bool && (value == 0 || value == 1))
      return b.builder.boolean(value == 1);
    return wanted == Primitive::U64 ? b.builder.unsigned_integer(wanted, static_cast<std::uint64_t>(value))
                                    : b.builder.integer(wanted, value);
  });
}

gf_status gf_build_real(gf_builder *builder, const char *type, double value, gf_value *out) {
  return build(builder, out, [&](gf_builder &b) { return b.builder.real(primitive(type), value); });
}

gf_status gf_build_apply(gf_builder *builder, const char *op, const gf_value *operands, size_t count,
                         gf_value *out) {
  return build(builder, out, [&](gf_builder &b) {
    return b.builder.apply(parse_op(text(op, "op")), b.at(operands, count, "operands"));
  });
}

gf_status gf_build_cast(gf_builder *builder, const char *type, gf_value value, gf_value *out) {
  return build(builder, out, [&](gf_builder &b) { return b.builder.cast(primitive(type), b.at(value)); });
}

gf_status gf_build_bitcast(gf_builder *builder, const char *type, gf_value value, gf_value *out) {
  return build(builder, out, [&](gf_builder &b) { return b.builder.bitcast(primitive(type), b.at(value)); });
}

gf_status gf_build_tuple(gf_builder *builder, const gf_value *fields, size_t count, gf_value *out) {
  return build(builder, out, [&](gf_builder &b) { return b.builder.tuple(b.at(fields, count, "fields")); });
}

gf_status gf_build_field(gf_builder *builder, gf_value value, int index, gf_value *out) {
  return build(builder, out, [&](gf_builder &b) { return b.builder.field(b.at(value), index); });
}

gf_status gf_build_index(gf_builder *builder, gf_value array, const gf_value *indices, size_t count,
                         gf_value *out) {
  return build(builder, out,
               [&](gf_builder &b) { return b.builder.index(b.at(array), b.at(indices, count, "indices")); });
}

gf_status gf_build_extent(gf_builder *builder, gf_value array, int axis, gf_value *out) {
  return build(builder, out, [&](gf_builder &b) { return b.builder.extent(b.at(array), axis); });
}

gf_status gf_build_generate(gf_builder *builder, const gf_value *extents, size_t rank, gf_function f,
                            void *user, gf_value *out) {
  return build(builder, out, [&](gf_builder &b) {
    return b.builder.generate(b.at(extents, rank, "extents"), b.function(f, user));
  });
}

gf_status gf_build_map(gf_builder *builder, const gf_value *arrays, size_t count, gf_function f, void *user,
                       gf_value *out) {
  return build(builder, out, [&](gf_builder &b) {
    return b.builder.map(b.at(arrays, count, "arrays"), b.function(f, user));
  });
}

gf_status gf_build_fold(gf_builder *builder, gf_value array, gf_value seed, gf_function f, void *user,
                        int commutes, gf_value *out) {
  return gf_build_fold_axis(builder, array, seed, f, user, commutes, -1, out);
}

gf_status gf_build_fold_axis(gf_builder *builder, gf_value array, gf_value seed, gf_function f, void *user,
                             int commutes, int axis, gf_value *out) {
  return build(builder, out, [&](gf_builder &b) {
    const Commutes promise = commutes != 0 ? Commutes::Yes : Commutes::Unknown;
    return seed == GF_NO_VALUE ? b.builder.fold1(b.at(array), b.function(f, user), promise, axis)
                               : b.builder.fold(b.at(array), b.at(seed), b.function(f, user), promise, axis);
  });
}

gf_status gf_build_scan(gf_builder *builder, gf_scan scan, gf_value array, gf_value seed, gf_function f,
                        void *user, gf_value *out, gf_value *total) {
  return gf_build_scan_axis(builder, scan, array, seed, f, user, -1, out, total);
}

gf_status gf_build_scan_axis(gf_builder *builder, gf_scan scan, gf_value array, gf_value seed, gf_function f,
                             void *user, int axis, gf_value *out, gf_value *total) {
  return build(builder, out, [&](gf_builder &b) {
    if ((scan == GF_SCANL1 || scan == GF_SCANR1) != (seed == GF_NO_VALUE))
      throw Error(ErrorKind::InvalidArgument,
                  "scan: GF_SCANL1 and GF_SCANR1 take GF_NO_VALUE for a seed, and the others need one");
    const auto seeded = [&](auto method) {
      return (b.builder.*method)(b.at(array), b.at(seed), b.function(f, user), axis);
    };
    const auto with_total = [&](const std::pair<Value, Value> &both) {
      require(total, "total") = b.add(both.second);
      return both.first;
    };
    switch (scan) {
    case GF_SCANL: return seeded(&Builder::scanl);
    case GF_SCANR: return seeded(&Builder::scanr);
    case GF_PRESCANL: return seeded(&Builder::prescanl);
    case GF_PRESCANR: return seeded(&Builder::prescanr);
    case GF_POSTSCANL: return seeded(&Builder::postscanl);
    case GF_POSTSCANR: return seeded(&Builder::postscanr);
    case GF_SCANL1: return b.builder.scanl1(b.at(array), b.function(f, user), axis);
    case GF_SCANR1: return b.builder.scanr1(b.at(array), b.function(f, user), axis);
    case GF_SCANL_TOTAL: return with_total(seeded(&Builder::scanl_total));
    case GF_SCANR_TOTAL: return with_total(seeded(&Builder::scanr_total));
    }
    throw Error(ErrorKind::InvalidArgument, "scan: " + std::to_string(scan) + " is not a gf_scan");
  });
}

gf_status gf_build_loop(gf_builder *builder, gf_value initial, gf_function condition, gf_function step,
                        void *user, gf_value *out) {
  return build(builder, out, [&](gf_builder &b) {
    return b.builder.loop(b.at(initial), b.function(condition, user), b.function(step, user));
  });
}

gf_status gf_build_while(gf_builder *builder, const gf_value *initial, size_t count, gf_function condition,
                         gf_function step, void *user, gf_value *out) {
  return guarded([&] {
    gf_builder &b = require(builder, "builder");
    b.add_all(b.builder.while_loop(b.at(initial, count, "initial"), b.function(condition, user),
                                   b.function(step, user, count)),
              items(out, count, "out"));
  });
}

gf_status gf_build_cond(gf_builder *builder, gf_value condition, gf_value taken, gf_value otherwise,
                        gf_value *out) {
  return build(builder, out,
               [&](gf_builder &b) { return b.builder.cond(b.at(condition), b.at(taken), b.at(otherwise)); });
}

gf_status gf_build_foreign(gf_builder *builder, const char *name, const gf_value *operands, size_t count,
                           gf_value fallback, gf_value *out) {
  return build(builder, out, [&](gf_builder &b) {
    return b.builder.foreign(text(name, "name"), b.at(operands, count, "operands"), b.at(fallback));
  });
}

gf_status gf_build_call(gf_builder *builder, const char *operation, const gf_value *operands,
                        size_t operand_count, const gf_function *functions, size_t function_count, void *user,
                        gf_value *out, size_t out_count) {
  return guarded([&] {
    gf_builder &b = require(builder, "builder");
    std::vector<Function> wrapped;
    for (const gf_function f : items(functions, function_count, "functions"))
      wrapped.push_back(b.function(f, user));
    b.add_all(
        b.builder.call(text(operation, "operation"), b.at(operands, operand_count, "operands"), wrapped),
        items(out, out_count, "out"));
  });
}
