// The snippets of the page about burst.
#include <weft/burst.hpp>
#include <weft/executor.hpp>
#include <weft/serve.hpp>

#include "support/catch.hpp"
#include "support/child_process.hpp"
#include "support/text_models.hpp"

namespace {

namespace burst = weft::burst;

float ask_for_score(const std::string& socket_path) {
  burst::Client client(socket_path);
  const burst::Model voice = client.model("voice");  // client.models() lists all

  const burst::Pool pool(1 << 20);
  client.share(pool);
  const weft::Tensor audio = pool.tensor(weft::DataType::f32, {1, 512});
  weft::Tensor score = pool.tensor(weft::DataType::f32, {1, 1});

  const burst::Result result =
      burst::run(client, voice, {audio}, {score}, {.priority = weft::Priority::high});

  return result.ok() ? score.values<float>()[0] : 0;
}

}  // namespace

TEST_CASE("the manual's client and server") {
  const weft::test::SocketFolder folder;
  const std::string socket_path = folder.socket();
  const weft::Model voice =
      weft::test::text_model("in x f32[1,512] ; Exp x > e ; ReduceMax e #s64[1]=1 > y");
  const weft::Model& eyes = voice;

  weft::Executor<> executor;  // the process may go on submitting its own work to it
  const burst::Server server(executor, socket_path, {{"voice", voice}, {"eyes", eyes}});

  CHECK(ask_for_score(socket_path) == 1);
}
