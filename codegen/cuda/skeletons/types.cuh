// The IR's primitive types under their own names. NVRTC has no standard library.
#pragma once

namespace gridfold::device {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

// These two are only stored and converted; the compiler has turned their arithmetic into f32's.
struct f16 {
  u16 bits;
};
struct bf16 {
  u16 bits;
};

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;

template <class T> constexpr bool is_half = is_same<T, f16> || is_same<T, bf16>;
template <class T> constexpr bool is_float = is_same<T, f32> || is_same<T, f64>;
template <class T>
constexpr bool is_signed = is_same<T, i8> || is_same<T, i16> || is_same<T, i32> || is_same<T, i64>;

template <int Bytes> struct UnsignedOfSize;
template <> struct UnsignedOfSize<1> {
  using Type = u8;
};
template <> struct UnsignedOfSize<2> {
  using Type = u16;
};
template <> struct UnsignedOfSize<4> {
  using Type = u32;
};
template <> struct UnsignedOfSize<8> {
  using Type = u64;
};

/// The unsigned integer that holds a `T`'s bits.
template <class T> using Raw = typename UnsignedOfSize<sizeof(T)>::Type;

template <int Count> struct Words {
  u32 word[Count];
};

enum class Atomic : u8 { Add, Min, Max, And, Or, Xor, Store, Keep };

/// When the memory behind an access is wanted again, which decides how the caches treat it.
enum class Reuse : u8 { Unknown, Soon, Never };

} // namespace gridfold::device
