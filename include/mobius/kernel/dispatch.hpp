// Run-time choice of instruction set, for headers that users compile with their own flags.
//
// A kernel is written once, as a template over the width of a vector in bytes:
//
//   struct Scale {
//     template <int Bytes>
//     MOBIUS_ALWAYS_INLINE static void run(double* x, std::size_t size, double factor) {
//       constexpr std::size_t step = lanes<double, Bytes>;
//       std::size_t i = 0;
//       for (Vector<double, Bytes> v; i + step <= size; i += step) {
//         load(v, x + i);
//         v *= factor;
//         store(x + i, v);
//       }
//       for (; i < size; ++i) x[i] *= factor;
//     }
//   };
//   dispatch<Scale>(x.data(), x.size(), 2.0);
//
// `run` is inlined into one thin function for each instruction set. Whatever it calls must be
// MOBIUS_ALWAYS_INLINE too, and take vectors by reference: their calling convention depends on the
// instruction set. The two wide paths may fuse a * b + c, and a sum across lanes depends on the
// width, so a kernel that does either can round differently on different processors.
#pragma once

#include <cstddef>
#include <cstring>

#if defined(__GNUC__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define MOBIUS_HAS_VECTORS
#define MOBIUS_ALWAYS_INLINE [[gnu::always_inline]] inline
/// Unrolls the loop that follows, so that an array of vectors can live in registers.
#define MOBIUS_UNROLL _Pragma("GCC unroll 32")
#else
#define MOBIUS_ALWAYS_INLINE inline
#define MOBIUS_UNROLL
#endif

// GCC on Windows does not align the stack for wide vectors (its bug 54412).
#if defined(MOBIUS_HAS_VECTORS) && defined(__x86_64__) && !defined(_WIN32)
#define MOBIUS_HAS_WIDE_VECTORS
#endif

namespace mobius::detail {

/// The width that stands for plain loops: a "vector" is then one number.
inline constexpr int no_vectors = 0;

/// The width that needs no check of the processor.
#ifdef MOBIUS_HAS_VECTORS
inline constexpr int baseline_vector = 16;
#else
inline constexpr int baseline_vector = no_vectors;
#endif

template <class T, int Bytes>
struct VectorOf {
#ifdef MOBIUS_HAS_VECTORS
  using Type [[gnu::vector_size(Bytes)]] = T;
#endif
};

template <class T>
struct VectorOf<T, no_vectors> {
  using Type = T;
};

/// `Bytes` bytes of T, with lane-wise arithmetic. `Vector<T, Bytes>{} + x` holds x in every lane.
template <class T, int Bytes>
using Vector = typename VectorOf<T, Bytes>::Type;

template <class T, int Bytes>
inline constexpr std::size_t lanes = Bytes == no_vectors ? 1 : Bytes / sizeof(T);

/// Reads a vector from an address of any alignment.
template <class V, class T>
MOBIUS_ALWAYS_INLINE void load(V& vector, const T* from) {
  std::memcpy(&vector, from, sizeof(V));
}

/// Writes a vector to an address of any alignment.
template <class V, class T>
MOBIUS_ALWAYS_INLINE void store(T* to, const V& vector) {
  std::memcpy(to, &vector, sizeof(V));
}

/// Asks for the cache line at an address, without waiting for it.
MOBIUS_ALWAYS_INLINE void prefetch([[maybe_unused]] const void* address) {
#ifdef MOBIUS_HAS_VECTORS
  __builtin_prefetch(address);
#endif
}

/// `Target<Bytes>::run<Kernel>(args...)` is `Kernel::run<Bytes>(args...)`, compiled for the
/// instruction set of that width. `Bytes` must not exceed `widest_vector()`.
template <int Bytes>
struct Target {
  template <class Kernel, class... Args>
  static auto run(Args... args) {
    return Kernel::template run<Bytes>(args...);
  }
};

#ifdef MOBIUS_HAS_WIDE_VECTORS
template <>
struct Target<32> {
  template <class Kernel, class... Args>
  [[gnu::target("avx2,fma,bmi,bmi2,popcnt")]] static auto run(Args... args) {
    return Kernel::template run<32>(args...);
  }
};

template <>
struct Target<64> {
  template <class Kernel, class... Args>
  [[gnu::target("avx512f,avx512bw,avx512dq,avx512vl,fma,bmi,bmi2,popcnt")]] static auto run(
      Args... args) {
    return Kernel::template run<64>(args...);
  }
};
#endif

/// The widest vector of this processor, in bytes: 64, 32, 16 or `no_vectors`.
inline int widest_vector() {
#if defined(MOBIUS_HAS_WIDE_VECTORS)
  static const int widest = [] {
    __builtin_cpu_init();  // The caller may be a static constructor that runs before libgcc's.
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                      __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
    const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    if (!avx2) return baseline_vector;
    return avx512 ? 64 : 32;
  }();
  return widest;
#else
  return baseline_vector;
#endif
}

/// Calls `body.operator()<widest_vector()>()`, for code that runs several kernels at one width.
template <class Body>
auto with_widest_vector(const Body& body) {
#ifdef MOBIUS_HAS_WIDE_VECTORS
  const int widest = widest_vector();
  if (widest == 64) return body.template operator()<64>();
  if (widest == 32) return body.template operator()<32>();
#endif
  return body.template operator()<baseline_vector>();
}

/// Runs `Kernel::run<Bytes>(args...)` at the widest vector. Arguments are copied.
template <class Kernel, class... Args>
auto dispatch(Args... args) {
  return with_widest_vector(
      [&]<int Bytes>() { return Target<Bytes>::template run<Kernel>(args...); });
}

}  // namespace mobius::detail
