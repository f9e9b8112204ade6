// A burst client that is compiled against the headers of release 1.
#include <weft/burst.hpp>

int main() {
  namespace burst = weft::burst;
  burst::Client client("release.sock");
  const burst::Model model = client.model("same");
  burst::Pool pool(4096);
  client.share(pool);
  weft::Tensor x = pool.tensor(weft::DataType::f32, {1});
  weft::Tensor y = pool.tensor(weft::DataType::f32, {1});
  x.values<float>()[0] = 7;
  const bool is_answered = burst::run(client, model, {x}, {y}).ok() && y.values<float>()[0] == 7;
  const burst::Result wrong =
      burst::run(client, model, {pool.tensor(weft::DataType::f32, {2})}, {y});
  return is_answered && wrong.status == weft::StatusCode::invalid ? 0 : 1;
}
