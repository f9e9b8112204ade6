// Models as Boost.Asio operations.
#include "weft/asio.hpp"

#include <boost/asio/deferred.hpp>
#include <boost/asio/use_future.hpp>

#include "runtime/toy_operators.hpp"
#include "support/catch.hpp"
#include "weft/executor.hpp"

namespace weft::test {
namespace {

namespace asio = boost::asio;

TEST_CASE("async_run completes with the outputs, or with the cause") {
  Executor<> executor({.workers = 2});
  const Tensor input = floats({4});
  auto later =
      async_run(executor, doubler(), {input}, {.priority = Priority::high}, asio::deferred);
  const InferenceResult result = std::move(later)(asio::use_future).get();
  CHECK((result.ok() && result.outputs[0].values<float>()[0] == 8));

  const Model model = doubler();
  std::vector<float> buffer(1);
  CHECK(async_run(executor, model, {input}, {buffer}, {}, asio::use_future).get().ok());
  CHECK(buffer[0] == 8);
  CHECK(async_run(executor, model, {}, {}, asio::use_future).get().status == StatusCode::invalid);
}

}  // namespace
}  // namespace weft::test
