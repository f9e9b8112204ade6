// GEMM beside oneDNN, OpenBLAS and Eigen. To compare one instruction set, cap each library:
// WEFT_ISA=avx2 ONEDNN_MAX_CPU_ISA=AVX2 OPENBLAS_CORETYPE=Haswell, with --without eigen.
#include <cblas.h>

#include <cmath>
#include <iostream>
#include <random>
#include <stdexcept>
#include <vector>

#include "gemm/peers.hpp"
#include "support/report.hpp"
#include "support/timing.hpp"
#include "tools/support/peak.hpp"
#include "weft/executor.hpp"
#include "weft/gemm.hpp"

namespace bench {
namespace {

using weft::Index;
using weft::detail::cat;

constexpr std::array<Size, 15> sizes = {{{64, 64, 64},
                                         {97, 101, 103},
                                         {256, 256, 256},
                                         {1024, 1024, 1024},
                                         {2048, 2048, 2048},
                                         {128, 384, 384},
                                         {128, 1536, 384},
                                         {128, 768, 3072},
                                         {3136, 64, 576},
                                         {784, 128, 1152},
                                         {49, 512, 4608},
                                         {12544, 32, 27},
                                         {196, 96, 576},
                                         {1, 1000, 2048},
                                         {4, 3072, 768}}};

template <class T>
weft::detail::AlignedBuffer random_values(Index count, bool has_7_bits = false) {
  weft::detail::AlignedBuffer memory(count * Index{sizeof(T)});
  std::minstd_rand engine(static_cast<unsigned>(count));
  for (T& value : std::span(memory.data<T>(), weft::detail::to_size(count))) {
    const auto draw = static_cast<int>(engine() >> 8);
    if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(has_7_bits ? draw % 128 - 64 : draw);
    } else {
      value = static_cast<T>(static_cast<float>(draw % 2000) / 1000 - 0.9995F);
    }
  }
  return memory;
}

class Bench {
 public:
  Bench(const Options& options, Report& report, unsigned threads)
      : options_(options), report_(report), threads_(threads), executor_({.workers = threads}) {
    set_openmp_threads(threads);
    openblas_set_num_threads(static_cast<int>(threads));
  }

  template <class A, class B>
  void measure(const std::string& kind, Operands operands, bool packs_b) {
    for (const Size& size : sizes) {
      const std::string name = cat(kind, " ", size.m, "x", size.n, "x", size.k);
      if (options_.wants_case(name) &&
          (!options_.quick || size.m * size.n * size.k < (Index{1} << 29))) {
        measure<A, B>(name, size, operands, packs_b);
      }
    }
  }

 private:
  template <class A, class B>
  void measure(const std::string& name, const Size& size, Operands operands, bool packs_b) {
    using C = weft::GemmSum<A, B>;
    const auto a_memory = random_values<A>(size.m * size.k);
    const auto b_memory = random_values<B>(size.k * size.n, operands == Operands::u8_s7);
    const auto c_memory = random_values<C>(size.m * size.n);
    const auto a = weft::row_major(a_memory.template data<A>(), size.m, size.k);
    const auto b = weft::row_major(b_memory.template data<B>(), size.k, size.n);
    const auto c = weft::row_major(c_memory.template data<C>(), size.m, size.n);

    weft::GemmJob job;
    packs_b ? job.bind(a, weft::PackedMatrix<B, A>(b), c) : job.bind(a, b, c);
    std::vector<Contender> contenders = {
        {"weft", [&] { threads_ == 1 ? weft::run_inline(job) : executor_.run(job).status; }}};
    const auto add = [&](const std::string& peer, const std::function<void()>& run) {
      if (run && options_.wants_peer(peer)) contenders.push_back({peer, run});
    };
    add("onednn", onednn_product(size, operands, packs_b, a.data, b.data, c.data));
    if constexpr (std::is_same_v<A, float>) {
      const auto [m, n, k] =
          std::array{static_cast<int>(size.m), static_cast<int>(size.n), static_cast<int>(size.k)};
      add("openblas", [=] {
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a.data, k, b.data, n, 0,
                    c.data, n);
      });
      add("eigen", [=] { eigen_product(size, a.data, b.data, c.data); });
    }
    const std::span results(c.data, weft::detail::to_size(size.m * size.n));
    if (operands == Operands::u8_s8) {
      // Only a few columns go through the slow portable kernel.
      const auto left_part = [](auto view) {
        view.columns = 8;
        return view;
      };
      std::vector<C> exact(weft::detail::to_size(size.m * 8));
      const auto reference = weft::row_major(exact.data(), size.m, 8);
      weft::gemm(a, left_part(b), reference, {.isa = weft::Isa::portable});
      check_exactness<C>(name, contenders, left_part(c), reference);
    } else {
      check_agreement(name, contenders, results, size.k);
    }

    double peak_operations = 0;
    if (operands == Operands::f32)
      contenders.push_back({"peak", [&] { peak_operations = tools::run_peak_loop(); }});
    const auto seconds =
        median_seconds(contenders, {.rounds = options_.quick ? 3 : 5,
                                    .turn = std::chrono::milliseconds(options_.quick ? 8 : 25),
                                    .threads = threads_});
    Row row{.name = name, .threads = threads_, .unit = std::is_integral_v<C> ? "GOP/s" : "GFLOP/s"};
    for (const auto& [who, time] : seconds) {
      if (who == "peak") {
        row.reference[who] = threads_ * peak_operations / time / 1e9;
      } else {
        (who == "weft" ? row.weft : row.peers[who]) =
            2e-9 * static_cast<double>(size.m * size.n * size.k) / time;
      }
    }
    report_.add(row);
  }

  /// Without VNNI, oneDNN saturates on weights of 8 bits. That is reported, and it is still timed.
  template <class C>
  static void check_exactness(const std::string& name, const std::vector<Contender>& contenders,
                              const weft::MatrixView<C>& c, const weft::MatrixView<C>& exact) {
    const Index count = c.rows * c.columns;
    for (const Contender& contender : contenders) {
      contender.run();
      Index wrong = 0;
      for (Index i = 0; i < count; ++i) {
        wrong += c.data[i / c.columns * c.row_stride + i % c.columns] != exact.data[i] ? 1 : 0;
      }
      if (wrong == 0) continue;
      const std::string fault =
          cat(name, ": ", contender.name, " gets ", wrong, " of ", count, " checked sums wrong");
      if (contender.name == "weft") throw std::runtime_error(fault);
      std::cout << fault << '\n';
    }
  }

  template <class C>
  static void check_agreement(const std::string& name, const std::vector<Contender>& contenders,
                              std::span<C> c, Index depth) {
    contenders.front().run();
    const std::vector<C> ours(c.begin(), c.end());
    const double tolerance =
        std::is_integral_v<C> ? 0 : 2e-5 * std::sqrt(static_cast<double>(depth));
    for (const Contender& contender : contenders) {
      std::ranges::fill(c, C{77});
      contender.run();
      const auto agree = [&](double x, double y) { return std::abs(x - y) <= tolerance; };
      if (!std::ranges::equal(ours, c, agree))
        throw std::runtime_error(name + ": " + contender.name + " disagrees");
    }
  }

  const Options& options_;
  Report& report_;
  unsigned threads_;
  weft::Executor<> executor_;
};

void run(const Options& options) {
  std::cout << "Weft runs " << to_string(weft::best_isa()) << " kernels, OpenBLAS "
            << openblas_get_corename() << '\n';
  Report report(options);
  for (const unsigned threads : options.threads) {
    Bench bench(options, report, threads);
    bench.measure<float, float>("f32", Operands::f32, false);
    bench.measure<float, float>("packed-f32", Operands::f32, true);
    bench.measure<std::uint8_t, std::int8_t>("packed-u8s8", Operands::u8_s8, true);
    bench.measure<std::uint8_t, std::int8_t>("packed-u8s7", Operands::u8_s7, true);
    bench.measure<weft::Float16, weft::Float16>("packed-f16", Operands::f16, true);
    bench.measure<weft::BFloat16, weft::BFloat16>("packed-bf16", Operands::bf16, true);
  }
  for (const std::string kind :
       {"f32", "packed-f32", "packed-u8s8", "packed-u8s7", "packed-f16", "packed-bf16"}) {
    for (const unsigned threads : options.threads) {
      report.summarize(cat(kind, ", ", threads, " threads"), [&](const Row& row) {
        return row.threads == threads && row.name.starts_with(kind + " ");
      });
    }
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_main(argc, argv, "GEMM beside oneDNN, OpenBLAS and Eigen", bench::run);
}
