// The matrix product, as a reusable job and as one call.
//
// This is a thin typed front end. It turns its arguments into a GemmProblem and checks that, and
// the product core, which compute/product/multiply.hpp describes, does the rest.
#pragma once

#include <memory>
#include <type_traits>

#include "weft/compute/gemm/options.hpp"
#include "weft/compute/product/untyped_job.hpp"
#include "weft/platform/detail/float_mode.hpp"
#include "weft/sched/run_inline.hpp"

namespace weft {

/// C = activation(alpha A B + beta C + bias + residual), as a Job: `bind` it, and then give it to
/// an executor or to `run_inline`. It may be run and bound again and again, one run at a time, and
/// allocates only for the first product that needs the ring, and the first whose partial sums C
/// cannot hold.
///
/// A run that is cancelled leaves C partly written. Results are the same for any number of workers.
class GemmJob final : public Job {
 public:
  /// Throws an `invalid` Error, and has then written nothing, if sizes or strides do not match, if
  /// C overlaps an input, or if K can overflow integer sums. The memory must outlive the runs.
  template <class A, class B, class C, class L = std::remove_const_t<A>,
            class R = std::remove_const_t<B>>
    requires GemmTypes<L, R, C>
  GemmJob& bind(const MatrixView<A>& a, const MatrixView<B>& b, const MatrixView<C>& c,
                const GemmOptions<GemmSum<L, R>>& options = {}) {
    detail::GemmProblem problem = detail::typed_problem<L, R>(a, c, options);
    problem.kernel = &detail::choose_kernel<L, R>(options.isa, options.precision);
    problem.b = detail::AnyMatrix(b);
    return accept(problem, nullptr, options.flush_denormals);
  }

  /// The same with packed B, which the job keeps alive.
  template <class A, class R, class C, class L>
    requires GemmTypes<std::remove_const_t<A>, R, C>
  GemmJob& bind(const MatrixView<A>& a, const PackedMatrix<R, L>& b, const MatrixView<C>& c,
                const GemmOptions<GemmSum<std::remove_const_t<A>, R>>& options = {}) {
    static_assert(std::is_same_v<std::remove_const_t<A>, L>,
                  "B was packed for another type of A. Name both: PackedMatrix<B, A>");
    detail::GemmProblem problem = detail::typed_problem<L, R>(a, c, options);
    const detail::PackedStack& stack = *detail::state_of(b);
    problem.packed = &stack.weights;
    problem.kernel = &stack.weights.kernel();
    problem.b = detail::AnyMatrix(
        MatrixView<const R>{.rows = b.rows(), .columns = b.columns(), .multis = stack.multis});
    problem.b.data = stack.memory.data();
    return accept(problem, detail::state_of(b), options.flush_denormals);
  }

  /// Forgets the product and lets go of its packed B. A run then does nothing.
  void unbind() noexcept {
    job_.unbind();
    packed_ = nullptr;
  }

  /// The kernel and the blocks for a run on that many workers.
  [[nodiscard]] GemmInfo info(unsigned workers = 1) const {
    return job_.info(std::max(workers, 1U));
  }

  void begin(unsigned workers) noexcept override { job_.begin(workers); }

  Progress advance(Worker& worker) noexcept override {
    const detail::FlushDenormals mode(flushes_denormals_);
    return job_.advance(worker);
  }

 private:
  GemmJob& accept(detail::GemmProblem problem, std::shared_ptr<const detail::PackedStack> packed,
                  bool flushes_denormals) {
    detail::check(problem);
    // With K = 0, A and B may be null. Kernels read nothing of them, but do offset their addresses.
    if (problem.a.data == nullptr) problem.a.data = problem.c.data;
    if (problem.b.data == nullptr) problem.b.data = problem.c.data;
    job_.bind(problem);
    packed_ = std::move(packed);
    flushes_denormals_ = flushes_denormals;
    return *this;
  }

  detail::UntypedGemm job_;
  std::shared_ptr<const detail::PackedStack> packed_;
  bool flushes_denormals_ = false;
};

/// An earlier name of GemmJob. Elsewhere in Weft, a plan is the list of steps that runs a model.
using GemmPlan = GemmJob;

namespace detail {

inline GemmJob& thread_gemm_job() {
  thread_local GemmJob job;
  return job;
}

template <class B>
struct ElementOfRight;
template <class B>
struct ElementOfRight<MatrixView<B>> : std::remove_const<B> {};
template <class B, class A>
struct ElementOfRight<PackedMatrix<B, A>> : std::type_identity<B> {};

template <class A, class Right>
using GemmOptionsFor =
    GemmOptions<GemmSum<std::remove_const_t<A>, typename ElementOfRight<Right>::type>>;

}  // namespace detail

/// Multiplies on the calling thread. `b` is a MatrixView or a PackedMatrix. Throws as
/// `GemmJob::bind` does. Only a thread's first calls allocate.
template <class A, class Right, class C>
  requires GemmTypes<std::remove_const_t<A>, typename detail::ElementOfRight<Right>::type, C>
void gemm(const MatrixView<A>& a, const Right& b, const MatrixView<C>& c,
          const detail::GemmOptionsFor<A, Right>& options = {}) {
  GemmJob& job = detail::thread_gemm_job();
  run_inline(job.bind(a, b, c, options));
  job.unbind();
}

}  // namespace weft
