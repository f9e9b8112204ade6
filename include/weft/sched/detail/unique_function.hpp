// A move-only function object that keeps small callables in place.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace weft::detail {

/// Returns nothing. A callable of up to 56 bytes that moves without throwing needs no allocation.
template <class... Arguments>
class UniqueFunction {
 public:
  UniqueFunction() noexcept = default;

  template <class Callable>
    requires(!std::same_as<Callable, UniqueFunction> && std::invocable<Callable&, Arguments...>)
  // NOLINTNEXTLINE(google-explicit-constructor): a lambda is a task.
  UniqueFunction(Callable callable) {
    if constexpr (std::is_pointer_v<Callable>) {
      if (callable == nullptr) return;
    }
    if constexpr (fits<Callable>) {
      store(std::move(callable));
    } else {
      store([boxed = std::make_unique<Callable>(std::move(callable))](Arguments... arguments) {
        static_cast<void>((*boxed)(arguments...));
      });
    }
  }

  UniqueFunction(UniqueFunction&& other) noexcept { take(other); }

  UniqueFunction& operator=(UniqueFunction&& other) noexcept {
    if (this != &other) {
      reset();
      take(other);
    }
    return *this;
  }

  ~UniqueFunction() { reset(); }

  explicit operator bool() const noexcept { return table_ != nullptr; }

  void operator()(Arguments... arguments) { table_->call(storage_.data(), arguments...); }

  void reset() noexcept {
    if (table_ != nullptr) std::exchange(table_, nullptr)->relocate(storage_.data(), nullptr);
  }

 private:
  static constexpr std::size_t capacity = 56;

  template <class Callable>
  static constexpr bool fits =
      sizeof(Callable) <= capacity && alignof(Callable) <= alignof(std::max_align_t) &&
      std::is_nothrow_move_constructible_v<Callable>;

  struct Table {
    void (*call)(void* self, Arguments... arguments);
    /// Destroys `self`, after moving it to `target` unless that is null.
    void (*relocate)(void* self, void* target) noexcept;
  };

  template <class Callable>
  static constexpr Table table_of{
      [](void* self, Arguments... arguments) {
        static_cast<void>((*std::launder(static_cast<Callable*>(self)))(arguments...));
      },
      [](void* self, void* target) noexcept {
        Callable* callable = std::launder(static_cast<Callable*>(self));
        if (target != nullptr) ::new (target) Callable(std::move(*callable));
        std::destroy_at(callable);
      }};

  template <class Callable>
  void store(Callable callable) noexcept {
    ::new (storage_.data()) Callable(std::move(callable));
    table_ = &table_of<Callable>;
  }

  void take(UniqueFunction& other) noexcept {
    if (other.table_ == nullptr) return;
    table_ = std::exchange(other.table_, nullptr);
    table_->relocate(other.storage_.data(), storage_.data());
  }

  alignas(std::max_align_t) std::array<std::byte, capacity> storage_;
  const Table* table_ = nullptr;
};

}  // namespace weft::detail
