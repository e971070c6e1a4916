#include "python/arrays/operands.h"

#include <algorithm>
#include <unordered_map>

namespace gridfold::python {

/// How the objects of one type hand their memory over. `_frameworks.py` describes the kinds.
struct Producer {
  enum class Kind : std::uint8_t { Static, Traced, Buffer, Streamed, Plain };

  Kind kind;
  nb::handle share;
  nb::handle current_stream;
};

namespace {

const Producer &producer_of(nb::handle type) {
  // The GIL guards it. It keeps its types and functions for good.
  static auto *const known = new std::unordered_map<PyObject *, Producer>();
  if (const auto found = known->find(type.ptr()); found != known->end())
    return found->second;
  const nb::handle parts = from_package("_frameworks", "producer_of")(type).release();
  const Producer producer{static_cast<Producer::Kind>(nb::cast<int>(parts[0])), parts[1], parts[2]};
  return known->try_emplace(type.inc_ref().ptr(), producer).first->second;
}

bool is_number(nb::handle object) {
  return PyFloat_CheckExact(object.ptr()) || PyLong_CheckExact(object.ptr()) || PyBool_Check(object.ptr());
}

/// A list that starts with a number, at any depth, is an array.
bool is_list_of_numbers(nb::handle object) {
  constexpr int deepest = 64;
  int depth = 0;
  for (; depth < deepest && PyList_Check(object.ptr()) && PyList_Size(object.ptr()) > 0; ++depth)
    object = PyList_GetItem(object.ptr(), 0);
  return depth > 0 && (PyFloat_Check(object.ptr()) || PyLong_Check(object.ptr()));
}

template <class Number> Array scalar_of(Primitive type, Number value) {
  Array scalar = Array::zeros(type, {});
  *static_cast<Number *>(scalar.data()) = value;
  return scalar;
}

struct Recursion {
  Recursion() {
    if (Py_EnterRecursiveCall(" in the arguments of a call") != 0)
      throw nb::python_error();
  }
  Recursion(const Recursion &) = delete;
  Recursion &operator=(const Recursion &) = delete;
  ~Recursion() { Py_LeaveRecursiveCall(); }
};

Array zipped(const Port &port, std::span<const Array> parts, const Lane *lane) {
  auto owners = std::make_shared<std::vector<Array>>();
  std::vector<void *> addresses;
  const Array &first = parts[0];
  for (const Primitive type : port.type.leaves()) {
    const Array &part = parts[addresses.size()];
    if (part.type() != type || part.shape() != first.shape() ||
        part.device().has_value() != first.device().has_value())
      refuse("{}: a {} takes an array of each of those types, all of one shape and on one device", port.name,
             port.type.str());
    if (!is_row_major(part.shape(), part.strides().data()))
      refuse("{}: the arrays of a tuple must be row-major", port.name);
    addresses.push_back(owners->emplace_back(leaf_of(part, 0, type, part.device() ? lane : nullptr)).data());
  }
  return first.device() ? Array::borrow_device(port.type, first.shape(), addresses, *first.device(), owners)
                        : Array::borrow_host(port.type, first.shape(), addresses, owners);
}

} // namespace

void Operands::add(nb::handle tree, bool is_output) {
  static const nb::handle tensor_type = nb::type<Tensor>();
  if (is_output && (is_number(tree) || is_list_of_numbers(tree)))
    refuse("out: takes arrays, but got {}", nb::type_name(tree.type()).c_str());
  if (tree.type().is(tensor_type)) {
    auto *tensor = nb::inst_ptr<Tensor>(tree);
    structure_ += 'a';
    leaves_.push_back({.object = nb::borrow(tree), .is_output = is_output, .tensor = tensor});
    leaves_.back().imported = {tensor->array, tensor->lane ? tensor->lane->ordinal : host, tensor->is_read_only};
    if (tensor->lane) {
      note_device(tensor->lane->ordinal);
      const NamedStream &own = tensor->lane->name;
      note_stream(own.source ? NamedStream::current(own.source, ordinal_) : own);
    }
  } else if (is_number(tree)) {
    add_number(tree);
  } else if (PyTuple_Check(tree.ptr())) {
    if (!PyTuple_CheckExact(tree.ptr()))
      statics_.push_back(nb::borrow(tree.type()));
    add_items(tree, PyTuple_CheckExact(tree.ptr()) ? '(' : '<', is_output);
  } else if (PyList_Check(tree.ptr()) && !is_list_of_numbers(tree)) {
    add_items(nb::tuple(tree), '[', is_output);
  } else if (PyDict_Check(tree.ptr())) {
    nb::list names = nb::borrow<nb::dict>(tree).keys();
    names.sort();
    nb::list values;
    for (const nb::handle name : names)
      values.append(tree[name]);
    statics_.push_back(nb::tuple(names));
    add_items(nb::tuple(values), '{', is_output);
  } else {
    add_foreign(tree, producer_of(tree.type()), is_output);
  }
}

void Operands::add_items(nb::handle items, char bracket, bool is_output) {
  const Recursion deeper;
  structure_ += bracket;
  for (const nb::handle item : nb::borrow<nb::tuple>(items))
    add(item, is_output);
  structure_ += ')';
}

void Operands::add_number(nb::handle number) {
  structure_ += 'n';
  Leaf &leaf = leaves_.emplace_back(Leaf{.object = nb::borrow(number), .is_output = false, .is_weak = true});
  if (PyFloat_CheckExact(number.ptr()))
    leaf.imported = {scalar_of(Primitive::F64, PyFloat_AsDouble(number.ptr()))};
  else if (PyBool_Check(number.ptr()))
    leaf.imported = {scalar_of(Primitive::Bool, number.is(Py_True))};
  else if (std::int64_t value = 0; nb::try_cast(number, value))
    leaf.imported = {scalar_of(Primitive::I64, value)};
  else
    refuse("call: {} does not fit int64; pass it as a float, or as a NumPy uint64", nb::repr(number).c_str());
}

void Operands::add_foreign(nb::handle object, const Producer &producer, bool is_output) {
  using enum Producer::Kind;
  if (producer.kind == Static || producer.kind == Traced) {
    is_traced_ |= producer.kind == Traced;
    structure_ += 's';
    statics_.push_back(nb::borrow(object));
    return;
  }
  structure_ += 'a';
  Leaf &leaf = leaves_.emplace_back(Leaf{nb::borrow(object), is_output, false, &producer});
  if (producer.kind == Buffer) {
    leaf.imported = take_buffer(object);
    if (!leaf.imported)
      leaf.imported = take_capsule(producer.share(object, is_output));
  } else if (producer.kind == Streamed) {
    leaf.capsule = producer.share(object, is_output);
    const int ordinal = ordinal_of(leaf.capsule);
    note_device(ordinal);
    const auto is_asked = [&](const NamedStream &known) { return known.source.is(producer.current_stream); };
    if (ordinal != host && std::ranges::none_of(streams_, is_asked))
      note_stream(NamedStream::current(producer.current_stream, ordinal));
  }
}

void Operands::note_device(int ordinal) {
  if (ordinal == host)
    return;
  if (ordinal_ != host && ordinal != ordinal_)
    refuse("call: the arrays are on cuda:{} and on cuda:{}; move them to one device", ordinal_, ordinal);
  ordinal_ = ordinal;
}

/// A framework's current stream goes first, since that is the one to run on.
void Operands::note_stream(NamedStream stream) {
  if (stream.source)
    streams_.insert(std::ranges::find_if(streams_, [](const NamedStream &known) { return !known.source; }),
                    std::move(stream));
  else if (streams_.empty())
    streams_.push_back(std::move(stream));
}

void Operands::settle(nb::handle stream, int otherwise, bool kept) {
  NamedStream chosen = streams_.empty() ? NamedStream() : streams_.front();
  if (!stream.is_none())
    chosen = NamedStream::from(stream);
  for (Leaf &leaf : leaves_)
    if (!leaf.imported && !leaf.capsule) {
      leaf.imported = take_capsule(leaf.producer->share(leaf.object, leaf.is_output, chosen.number()));
      note_device(leaf.imported->ordinal);
    }
  note_device(otherwise);
  if (ordinal_ != host)
    lane_.emplace(ordinal_, std::move(chosen));

  // On the default stream, a framework reuses memory behind our work as it does behind its own. A tensor on
  // any other has most often come from the default one, so it is held until the work has finished.
  const bool is_held = kept || !lane_ || lane_->name.handle;
  for (Leaf &leaf : leaves_) {
    if (leaf.capsule && !is_held && !leaf.is_output)
      leaf.imported = look_into_capsule(leaf.capsule, *lane_);
    if (!leaf.imported)
      leaf.imported = take_capsule(leaf.capsule);
    if (leaf.tensor && lane_)
      leaf.tensor->make_ready_on(*lane_);
  }
  for (NamedStream &other : streams_)
    if (other.source && other.handle != lane_->name.handle)
      lane_->wait_for(others_.emplace_back(ordinal_, std::move(other)));
}

void Operands::finish() const {
  for (const Lane &other : others_)
    other.wait_for(*lane_);
  for (const Leaf &leaf : leaves_)
    if (leaf.is_output && leaf.tensor && leaf.tensor->lane)
      leaf.tensor->lane = lane_;
}

nb::object Operands::key() const {
  std::string text = structure_;
  text += static_cast<char>(ordinal_);
  for (const Leaf &leaf : leaves_) {
    const Array &array = leaf.imported->array;
    text += static_cast<char>('A' + static_cast<int>(array.type().primitive()));
    for (const std::int64_t extent : array.shape())
      text += extent == 1 ? '1' : '*';
  }
  nb::bytes bytes(text.data(), text.size());
  if (statics_.empty())
    return bytes;
  nb::list parts;
  parts.append(bytes);
  for (const nb::object &object : statics_)
    parts.append(object);
  return nb::tuple(parts);
}

std::vector<Array> Operands::arrays(bool outputs, const std::vector<Port> &ports) const {
  std::vector<Array> flat;
  flat.reserve(leaves_.size());
  for (const Leaf &leaf : leaves_)
    if (leaf.is_output == outputs)
      flat.push_back(leaf.imported->array);
  if (flat.empty() || std::ranges::none_of(ports, [](const Port &port) { return port.type.is_tuple(); }))
    return flat;
  std::vector<Array> grouped;
  std::span<const Array> rest = flat;
  for (const Port &port : ports) {
    const std::size_t count = port.type.leaves().size();
    if (rest.size() < count)
      refuse("{}: a {} takes {} arrays", port.name, port.type.str(), count);
    grouped.push_back(count == 1 ? rest[0] : zipped(port, rest, lane_ ? &*lane_ : nullptr));
    rest = rest.subspan(count);
  }
  // The library says what is wrong with any that are left.
  grouped.insert(grouped.end(), rest.begin(), rest.end());
  return grouped;
}

} // namespace gridfold::python
