// A cubin is an ELF file. NVIDIA does not document its own sections, so the GPU tests hold all that is read
// here to the driver's answers. LLVM's ELF reader would bring a dozen of its libraries with it.
#include "codegen/cuda/cubin.h"

#include "analysis/device/occupancy.h"
#include "support/error.h"

#include <llvm/ADT/StringMap.h>

#include <elf.h>

#include <array>
#include <cstring>
#include <map>

namespace gridfold::codegen {
namespace {

/// The tags of the records in `.nv.info` sections, and one from `.nv.compat`.
enum class Tag : std::uint8_t {
  MaxThreads = 0x05,
  ArchitectureSpecific = 0x09,
  RequiredThreads = 0x10,
  StackBytes = 0x12,
  Parameter = 0x17,
  Registers = 0x2f,
  Barriers = 0x4c,
};

/// A record starts with four bytes. Unless its form is this one, its value is in the last two of them.
constexpr std::uint8_t sized_form = 4;
/// In a symbol's `st_other`.
constexpr unsigned entry_point_flag = 0x10;
/// From this ABI on, the architectures and the barriers have moved.
constexpr int newer_abi = 8;
/// From sm_90 on, a shared section starts with the driver's own bytes.
constexpr std::size_t reserved_smem = 1024;

class Reader {
public:
  Reader(std::string_view bytes, const std::string &file_name)
      : bytes_(bytes), file_name_(file_name), header_(read<Elf64_Ehdr>(bytes, 0)) {
    if (header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_machine != EM_CUDA)
      refuse("is an ELF file, but not a 64-bit cubin; make one with nvcc -cubin");
    if (header_.e_type != ET_EXEC)
      refuse("is a relocatable cubin, whose resources are not final; link it first");
    const std::string_view table = slice(bytes_, header_.e_shoff, header_.e_shnum * sizeof(Elf64_Shdr));
    slice(bytes_, header_.e_phoff, header_.e_phnum * sizeof(Elf64_Phdr));
    const std::string_view names = contents(read<Elf64_Shdr>(table, header_.e_shstrndx * sizeof(Elf64_Shdr)));
    for (std::size_t at = 0; at < table.size(); at += sizeof(Elf64_Shdr)) {
      const auto section = read<Elf64_Shdr>(table, at);
      sections_[string_at(names, section.sh_name)] = section;
    }
  }

  std::vector<CubinKernel> kernels() const {
    std::map<std::pair<Tag, std::uint32_t>, std::uint32_t> figures;
    for_each_record(".nv.info", [&](Tag tag, std::string_view value) {
      if (tag == Tag::Registers || tag == Tag::StackBytes)
        figures[{tag, read<std::uint32_t>(value, 0)}] = read<std::uint32_t>(value, 4);
    });
    const std::string_view symbols = contents(section(".symtab"));
    std::vector<CubinKernel> found;
    for (std::uint32_t index = 0; index < symbols.size() / sizeof(Elf64_Sym); ++index) {
      const auto symbol = read<Elf64_Sym>(symbols, index * sizeof(Elf64_Sym));
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || (symbol.st_other & entry_point_flag) == 0)
        continue;
      const std::string name(string_at(contents(section(".strtab")), symbol.st_name));
      KernelAttributes attributes = attributes_of(name);
      const std::uint32_t registers = figures[{Tag::Registers, index}];
      require(registers > 0 && registers <= analysis::max_thread_registers);
      attributes.resources.registers = static_cast<int>(registers);
      // With recursion, the compiler cannot tell how deep the stack gets.
      if (const std::uint32_t stack = figures[{Tag::StackBytes, index}]; stack != ~std::uint32_t{0})
        attributes.resources.local_bytes = stack;
      found.push_back({name, attributes, is_architecture_specific(), parameters_of(name)});
    }
    return found;
  }

private:
  [[noreturn]] void refuse(std::string_view complaint) const {
    fail(ErrorKind::InvalidArgument, "{}: {}", file_name_, complaint);
  }

  void require(bool holds) const {
    if (!holds)
      refuse("is a damaged or truncated cubin");
  }

  std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size) const {
    require(offset <= bytes.size() && size <= bytes.size() - offset);
    return bytes.substr(offset, size);
  }

  template <class T> T read(std::string_view bytes, std::uint64_t offset) const {
    T value{};
    const std::string_view source = slice(bytes, offset, sizeof value);
    std::memcpy(&value, source.data(), source.size());
    return value;
  }

  std::string_view string_at(std::string_view table, std::size_t offset) const {
    const std::size_t end = table.find('\0', offset);
    return slice(table, offset, end - offset);
  }

  /// An empty one if there is none.
  Elf64_Shdr section(const std::string &name) const { return sections_.lookup(name); }
  std::string_view contents(const Elf64_Shdr &of) const { return slice(bytes_, of.sh_offset, of.sh_size); }

  template <class Visit> void for_each_record(const std::string &name, const Visit &visit) const {
    for (std::string_view rest = contents(section(name)); !rest.empty();) {
      const bool is_sized = read<std::uint8_t>(rest, 0) == sized_form;
      const std::size_t size = is_sized ? read<std::uint16_t>(rest, 2) : 0;
      visit(read<Tag>(rest, 1), is_sized ? slice(rest, 4, size) : slice(rest, 2, 2));
      rest.remove_prefix(4 + size);
    }
  }

  int threads_in(std::string_view extents) const {
    std::uint64_t threads = 1;
    for (const std::uint32_t extent : read<std::array<std::uint32_t, 3>>(extents, 0))
      threads = std::min<std::uint64_t>(threads * extent, std::numeric_limits<int>::max());
    return static_cast<int>(threads);
  }

  /// CUDA 12 marks this in the header's flags, and CUDA 13 in a record.
  bool is_architecture_specific() const {
    const unsigned flag = header_.e_ident[EI_ABIVERSION] >= newer_abi ? 0x8 : 0x800;
    bool is_specific = (header_.e_flags & flag) != 0;
    for_each_record(".nv.compat", [&](Tag tag, std::string_view value) {
      if (tag == Tag::ArchitectureSpecific)
        is_specific = read<std::uint8_t>(value, 0) != 0;
    });
    return is_specific;
  }

  std::vector<std::size_t> parameters_of(const std::string &name) const {
    constexpr int size_shift = 18;
    std::vector<std::size_t> sizes;
    for_each_record(".nv.info." + name, [&](Tag tag, std::string_view value) {
      if (tag != Tag::Parameter)
        return;
      const std::size_t ordinal = read<std::uint16_t>(value, 4);
      sizes.resize(std::max(sizes.size(), ordinal + 1));
      sizes[ordinal] = read<std::uint32_t>(value, 8) >> size_shift;
    });
    return sizes;
  }

  KernelAttributes attributes_of(const std::string &name) const {
    const auto flag_byte = [&](int byte) { return static_cast<int>((header_.e_flags >> (8 * byte)) & 0xff); };
    KernelAttributes attributes;
    Resources &resources = attributes.resources;
    if (header_.e_ident[EI_ABIVERSION] >= newer_abi) {
      constexpr std::size_t source_architecture_offset = 26;
      const Elf64_Shdr note =
          section(sections_.count(".note.nv.cuinfo") > 0 ? ".note.nv.cuinfo" : ".note.nv.cuver");
      attributes.binary_version = flag_byte(1);
      attributes.ptx_version = read<std::uint16_t>(contents(note), source_architecture_offset);
    } else {
      attributes.binary_version = flag_byte(0);
      attributes.ptx_version = flag_byte(2);
    }
    resources.barriers = static_cast<int>((section(".text." + name).sh_flags >> 20) & 0x1f);
    attributes.constant_bytes = section(".nv.constant3").sh_size;
    resources.static_smem = section(".nv.shared." + name).sh_size;
    if (attributes.binary_version >= 90)
      resources.static_smem -= std::min(resources.static_smem, reserved_smem);
    for_each_record(".nv.info." + name, [&](Tag tag, std::string_view value) {
      if (tag == Tag::MaxThreads || tag == Tag::RequiredThreads)
        attributes.max_threads = threads_in(value);
      if (tag == Tag::RequiredThreads)
        attributes.required_threads = attributes.max_threads;
      if (tag == Tag::Barriers)
        resources.barriers = read<std::uint8_t>(value, 0);
    });
    require(resources.barriers <= analysis::max_block_barriers);
    return attributes;
  }

  std::string_view bytes_;
  const std::string &file_name_;
  Elf64_Ehdr header_;
  llvm::StringMap<Elf64_Shdr> sections_;
};

} // namespace

bool is_cubin(std::string_view bytes) { return bytes.starts_with(ELFMAG); }

std::vector<CubinKernel> read_cubin(std::string_view bytes, const std::string &file_name) {
  return Reader(bytes, file_name).kernels();
}

} // namespace gridfold::codegen
