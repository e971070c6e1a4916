#include "capi/handles.h"

using namespace gridfold;
using namespace gridfold::capi;

gf_program::gf_program(Program built) : program(std::move(built)) {
  const auto describe = [this](const Port &port) {
    return gf_port{strings.emplace_back(port.name).c_str(), strings.emplace_back(port.type.str()).c_str(),
                   static_cast<std::size_t>(port.rank)};
  };
  for (const Port &port : program.inputs())
    inputs.push_back(describe(port));
  for (const Port &port : program.outputs())
    outputs.push_back(describe(port));
  for (const std::string &name : program.sizes())
    sizes.push_back(describe({name, Primitive::I64, 0}));
}

namespace {

gf_status list_ports(const gf_program *program, std::vector<gf_port> gf_program::*list, const gf_port **ports,
                     size_t *count) {
  return guarded([&] {
    const std::vector<gf_port> &all = require(program, "program").*list;
    std::tie(require(ports, "ports"), require(count, "count")) = std::pair(all.data(), all.size());
  });
}

} // namespace

gf_status gf_program_parse(const char *text, size_t length, const char *file_name, gf_program **out) {
  return create(out, [&] {
    return parse({length == 0 ? "" : &require(text, "text"), length}, file_name ? file_name : "<text>");
  });
}

void gf_program_destroy(gf_program *program) { delete program; }

gf_status gf_program_print(const gf_program *program, char **out) {
  return create_string(out, [&] { return require(program, "program").program.str(); });
}

gf_status gf_program_inputs(const gf_program *program, const gf_port **ports, size_t *count) {
  return list_ports(program, &gf_program::inputs, ports, count);
}

gf_status gf_program_outputs(const gf_program *program, const gf_port **ports, size_t *count) {
  return list_ports(program, &gf_program::outputs, ports, count);
}

gf_status gf_program_sizes(const gf_program *program, const gf_port **ports, size_t *count) {
  return list_ports(program, &gf_program::sizes, ports, count);
}
