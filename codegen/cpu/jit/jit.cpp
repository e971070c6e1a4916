// LLVM's C interface is the one that stays the same from release to release.
#include "codegen/cpu/jit/interface.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/LLVMContext.h>

#include <stdexcept>

namespace gridfold::codegen::cpu {
namespace {

/// The code comes with its vectors and with its invariants hoisted, so these only tidy up.
constexpr const char *pipeline = "mem2reg,early-cse,simplifycfg,instsimplify,adce,simplifycfg";

template <class T, class Dispose> auto owning(T *handle, Dispose dispose) {
  return std::unique_ptr<T, Dispose>(handle, dispose);
}

std::string take_message(char *message) { return message ? owning(message, LLVMDisposeMessage).get() : ""; }

void check(LLVMErrorRef error) {
  if (error)
    throw std::runtime_error(owning(LLVMGetErrorMessage(error), LLVMDisposeErrorMessage).get());
}

/// For a call that leaves a message in its last parameter.
template <class Call, class... Arguments> void check(Call call, Arguments... arguments) {
  char *message = nullptr;
  const bool has_failed = call(arguments..., &message) != 0;
  if (const std::string text = take_message(message); has_failed)
    throw std::runtime_error(text);
}

LLVMMemoryBufferRef buffer_of(const std::string &bytes) {
  return LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.data(), bytes.size(), "gridfold");
}

class OrcJit final : public Jit {
public:
  OrcJit() {
    if (LLVMInitializeNativeTarget() != 0 || LLVMInitializeNativeAsmPrinter() != 0)
      throw std::runtime_error("LLVM has no code generator for this processor");
    char *message = nullptr;
    if (LLVMGetTargetFromTriple(triple_.c_str(), &target_, &message) != 0)
      throw std::runtime_error(take_message(message));
  }

  std::string version() const override { return "LLVM " LLVM_VERSION_STRING; }
  std::string passes() const override { return pipeline; }
  std::string host_name() const override { return take_message(LLVMGetHostCPUName()); }
  std::string host_features() const override { return take_message(LLVMGetHostCPUFeatures()); }

  std::string compile(const std::string &text, const std::string &processor, const std::string &features,
                      bool as_object) const override {
    const auto context = owning(LLVMContextCreate(), LLVMContextDispose);
#if LLVM_VERSION_MAJOR < 15
    llvm::unwrap(context.get())->enableOpaquePointers();
#endif
    const auto machine =
        owning(LLVMCreateTargetMachine(target_, triple_.c_str(), processor.c_str(), features.c_str(),
                                       LLVMCodeGenLevelLess, LLVMRelocDefault, LLVMCodeModelJITDefault),
               LLVMDisposeTargetMachine);
    LLVMModuleRef parsed = nullptr;
    check(LLVMParseIRInContext, context.get(), buffer_of(text), &parsed);
    const auto module = owning(parsed, LLVMDisposeModule);
    check(LLVMVerifyModule, parsed, LLVMReturnStatusAction);
    LLVMSetTarget(parsed, triple_.c_str());
    LLVMSetModuleDataLayout(parsed,
                            owning(LLVMCreateTargetDataLayout(machine.get()), LLVMDisposeTargetData).get());
    check(LLVMRunPasses(parsed, pipeline, machine.get(),
                        owning(LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions).get()));
    char *message = nullptr;
    LLVMMemoryBufferRef emitted = nullptr;
    if (LLVMTargetMachineEmitToMemoryBuffer(
            machine.get(), parsed, as_object ? LLVMObjectFile : LLVMAssemblyFile, &message, &emitted) != 0)
      throw std::runtime_error(take_message(message));
    const auto buffer = owning(emitted, LLVMDisposeMemoryBuffer);
    return {LLVMGetBufferStart(emitted), LLVMGetBufferSize(emitted)};
  }

  std::shared_ptr<const void> load(const std::string &object, const std::string &library,
                                   const std::string &symbol) const override {
    LLVMOrcLLJITRef made = nullptr;
    check(LLVMOrcCreateLLJIT(&made, nullptr));
    const std::shared_ptr<void> owner(
        made, [](LLVMOrcLLJITRef jit) { LLVMConsumeError(LLVMOrcDisposeLLJIT(jit)); });
    LLVMOrcJITDylibRef home = LLVMOrcLLJITGetMainJITDylib(made);
    LLVMOrcDefinitionGeneratorRef imports = nullptr;
    check(LLVMOrcCreateDynamicLibrarySearchGeneratorForPath(
        &imports, library.c_str(), LLVMOrcLLJITGetGlobalPrefix(made), nullptr, nullptr));
    LLVMOrcJITDylibAddGenerator(home, imports);
    check(LLVMOrcLLJITAddObjectFile(made, home, buffer_of(object)));
    LLVMOrcExecutorAddress address = 0;
    check(LLVMOrcLLJITLookup(made, &address, symbol.c_str()));
    return {owner, reinterpret_cast<const void *>(address)}; // NOLINT(performance-no-int-to-ptr)
  }

private:
  std::string triple_ = take_message(LLVMGetDefaultTargetTriple());
  LLVMTargetRef target_ = nullptr;
};

} // namespace
} // namespace gridfold::codegen::cpu

const gridfold::codegen::cpu::Jit *gridfold_jit() {
  // Never destroyed, so that a static object's destructor may still run a program.
  static const auto *const jit = new gridfold::codegen::cpu::OrcJit();
  return jit;
}
