// The round trip over iceoryx in its fastest form: untyped ports, both sides polling.
#include <cstring>
#include <iostream>

#include <iceoryx_hoofs/log/logmanager.hpp>
#include <iceoryx_posh/internal/roudi/roudi.hpp>
#include <iceoryx_posh/popo/untyped_publisher.hpp>
#include <iceoryx_posh/popo/untyped_subscriber.hpp>
#include <iceoryx_posh/roudi/iceoryx_roudi_components.hpp>
#include <iceoryx_posh/runtime/posh_runtime.hpp>

#include "burst/parts.hpp"

namespace bench {
namespace {

constexpr char echo_name[] = "weft-bench-echo";
constexpr char caller_name[] = "weft-bench-caller";

void keep_quiet() {
  iox::log::LogManager::GetLogManager().SetDefaultLogLevel(iox::log::LogLevel::kError,
                                                           iox::log::LogLevelOutput::kHideLogLevel);
}

struct Ports {
  Ports(const iox::capro::IdString_t& to, const iox::capro::IdString_t& from)
      : publisher({"weft", "bench", to}), subscriber({"weft", "bench", from}) {
    while (!publisher.hasSubscribers() ||
           subscriber.getSubscriptionState() != iox::SubscribeState::SUBSCRIBED) {
      std::this_thread::yield();
    }
  }

  void send() {
    void* const payload = publisher.loan(empty_request_bytes).value();
    std::memcpy(payload, message.data(), message.size());
    publisher.publish(payload);
  }

  void receive() {
    while (!subscriber.hasData()) {
    }
    const void* const payload = subscriber.take().value();
    std::memcpy(message.data(), payload, message.size());
    subscriber.release(payload);
  }

  iox::popo::UntypedPublisher publisher;
  iox::popo::UntypedSubscriber subscriber;
  std::array<std::byte, empty_request_bytes> message{};
};

}  // namespace

std::unique_ptr<weft::test::ChildProcess> start_iceoryx() {
  auto process = std::make_unique<weft::test::ChildProcess>([](const weft::test::Line& parent) {
    keep_quiet();
    std::cout.rdbuf(nullptr);
    std::clog.rdbuf(nullptr);
    iox::mepoo::MePooConfig pools;
    pools.addMemPool({128, 1000});
    const iox::RouDiConfig_t config = [&] {
      iox::RouDiConfig_t made;
      const auto group = iox::posix::PosixGroup::getGroupOfCurrentProcess().getName();
      made.m_sharedMemorySegments.push_back({group, group, pools});
      return made;
    }();
    const auto parts = std::make_unique<iox::roudi::IceOryxRouDiComponents>(config);
    const auto daemon = std::make_unique<iox::roudi::RouDi>(
        parts->rouDiMemoryManager, parts->portManager,
        iox::roudi::RouDi::RoudiStartupParameters(iox::roudi::MonitoringMode::OFF, false));
    parent.say();
    parent.hear();
    // The two processes that it served were killed, and have left these behind.
    for (const char* name : {echo_name, caller_name}) {
      std::filesystem::remove(iox::platform::IOX_UDS_SOCKET_PATH_PREFIX + std::string(name));
      std::filesystem::remove(iox::platform::IOX_LOCK_FILE_PATH_PREFIX + std::string(name) +
                              ".lock");
    }
  });
  weft::detail::require(process->hear().has_value(),
                        "iceoryx's daemon did not start; use --without iceoryx");
  return process;
}

Exchange open_iceoryx(bool is_echo) {
  keep_quiet();
  if (is_echo) {
    iox::runtime::PoshRuntime::initRuntime(echo_name);
    return [ports = std::make_shared<Ports>("pong", "ping")] {
      ports->receive();
      ports->send();
    };
  }
  iox::runtime::PoshRuntime::initRuntime(caller_name);
  return [ports = std::make_shared<Ports>("ping", "pong")] {
    ports->send();
    ports->receive();
  };
}

}  // namespace bench
