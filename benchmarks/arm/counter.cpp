// A plugin for qemu-aarch64 7.2 that counts how often each block of instructions runs between two
// calls of getppid. At the second it prints a line for each block: "block", the count, the symbol,
// and the instructions in hexadecimal.
//
// Debian ships no header for plugins, so the few functions that this needs are declared here.
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <deque>
#include <vector>

extern "C" {
std::size_t qemu_plugin_tb_n_insns(const void* block);
void* qemu_plugin_tb_get_insn(const void* block, std::size_t number);
const void* qemu_plugin_insn_data(const void* instruction);
const char* qemu_plugin_insn_symbol(const void* instruction);
void qemu_plugin_register_vcpu_tb_exec_inline(void* block, int operation, void* sum,
                                              std::uint64_t amount);
void qemu_plugin_register_vcpu_tb_trans_cb(std::uint64_t id,
                                           void (*callback)(std::uint64_t, void*));
// The callback also gets the eight arguments of the system call, which it need not declare.
void qemu_plugin_register_vcpu_syscall_cb(std::uint64_t id,
                                          void (*callback)(std::uint64_t, unsigned, std::int64_t));
}

namespace {

struct Block {
  std::uint64_t runs = 0;
  const char* symbol = nullptr;
  std::vector<std::uint32_t> words{};
};

/// A deque, since the translated code holds the address of each count.
std::deque<Block>& blocks() {
  static std::deque<Block> all;
  return all;
}

void on_translation(std::uint64_t /*id*/, void* translated) {
  Block& block = blocks().emplace_back();
  block.symbol = qemu_plugin_insn_symbol(qemu_plugin_tb_get_insn(translated, 0));
  block.words.resize(qemu_plugin_tb_n_insns(translated));
  for (std::size_t i = 0; i < block.words.size(); ++i) {
    std::memcpy(&block.words[i], qemu_plugin_insn_data(qemu_plugin_tb_get_insn(translated, i)), 4);
  }
  constexpr int add = 0;
  qemu_plugin_register_vcpu_tb_exec_inline(translated, add, &block.runs, 1);
}

void on_system_call(std::uint64_t /*id*/, unsigned /*cpu*/, std::int64_t number) {
  constexpr std::int64_t getppid = 173;
  static bool is_counting = false;
  if (number != getppid) return;
  for (Block& block : blocks()) {
    if (is_counting && block.runs > 0) {
      std::printf("block %ju %s", std::uintmax_t{block.runs},
                  block.symbol != nullptr ? block.symbol : "?");
      for (const std::uint32_t word : block.words) std::printf(" %08x", word);
      std::printf("\n");
    }
    block.runs = 0;
  }
  std::fflush(stdout);
  is_counting = !is_counting;
}

}  // namespace

extern "C" {

extern const int qemu_plugin_version;
const int qemu_plugin_version = 1;

int qemu_plugin_install(std::uint64_t id, const void* /*info*/, int /*argc*/, char** /*argv*/) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu_plugin_register_vcpu_syscall_cb(id, on_system_call);
  return 0;
}
}
