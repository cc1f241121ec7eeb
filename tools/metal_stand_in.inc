// Enough of Metal's library for clang to check the types of a translated kernel. Like Metal, it
// converts no vector implicitly, and takes no mixed types in a function. Address spaces are erased.

#define kernel
#define thread
#define device
#define constant
#define threadgroup

using half = _Float16;
using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned;
using ulong = unsigned long;
using size_t = ulong;

template <typename T> concept Number = __is_arithmetic(T);
template <typename T, int N> struct Components { T x, y, z, w; };
template <typename T> struct Components<T, 2> { T x, y; };

template <typename T, int N>
struct vec : Components<T, N> {
  vec() = default;
  vec(Number auto);
  template <typename U> explicit vec(vec<U, N>);
  template <typename... Parts> requires(sizeof...(Parts) > 1) vec(Parts...);
  T& operator[](int) const;
  template <int M> vec<T, M>& swizzle() const;

#define ARITHMETIC(op) \
  friend vec operator op(vec, vec) { return {}; } \
  vec& operator op##=(vec);
  ARITHMETIC(+) ARITHMETIC(-) ARITHMETIC(*) ARITHMETIC(/) ARITHMETIC(%)
  ARITHMETIC(&) ARITHMETIC(|) ARITHMETIC(^) ARITHMETIC(<<) ARITHMETIC(>>)
#define TEST(op) friend vec<bool, N> operator op(vec, vec) { return {}; }
  TEST(==) TEST(!=) TEST(<) TEST(>) TEST(<=) TEST(>=) TEST(&&) TEST(||)
  vec operator-() const;
  vec operator~() const;
  vec<bool, N> operator!() const;
};

#define VECTORS(T) \
  using T##2 = vec<T, 2>; using T##3 = vec<T, 3>; using T##4 = vec<T, 4>; \
  using packed_##T##2 = T##2; using packed_##T##3 = T##3; using packed_##T##4 = T##4;
VECTORS(bool) VECTORS(char) VECTORS(uchar) VECTORS(short) VECTORS(ushort) VECTORS(int)
VECTORS(uint) VECTORS(long) VECTORS(ulong) VECTORS(half) VECTORS(float)

template <int Columns, int Rows>
struct Matrix {
  Matrix(auto...);
  vec<float, Rows>& operator[](int) const;
  friend Matrix operator*(Matrix, float) { return {}; }
  friend vec<float, Rows> operator*(Matrix, vec<float, Columns>) { return {}; }
  friend vec<float, Columns> operator*(vec<float, Rows>, Matrix) { return {}; }
};
using float2x2 = Matrix<2, 2>;
using float2x4 = Matrix<2, 4>;
using float4x2 = Matrix<4, 2>;
using float4x4 = Matrix<4, 4>;

template <typename T, size_t N>
struct spvUnsafeArray {
  T elements[N ? N : 1];
  T& operator[](size_t) const;
};

template <typename T> struct Lanes { using Test = bool; using Whole = int; };
template <typename T, int N> struct Lanes<vec<T, N>> { using Test = vec<bool, N>; using Whole = vec<int, N>; };

template <bool> struct enable_if {};
template <> struct enable_if<true> { using type = void; };
template <typename T> struct is_integral { static constexpr bool value = __is_integral(T); };
template <typename T, int N> struct is_integral<vec<T, N>> : is_integral<T> {};

#define ONE(name) template <typename T> T name(T);
#define TWO(name) template <typename T> T name(T, T);
#define THREE(name) template <typename T> T name(T, T, T);
ONE(abs) ONE(floor) ONE(ceil) ONE(trunc) ONE(rint) ONE(round) ONE(fract) ONE(sqrt) ONE(rsqrt)
ONE(exp) ONE(exp2) ONE(log) ONE(log2) ONE(sin) ONE(cos) ONE(clz) ONE(ctz) ONE(popcount) ONE(reverse_bits)
TWO(min) TWO(max) TWO(powr) THREE(clamp) THREE(fma) THREE(mix)
template <typename T> requires(!is_integral<T>::value) T sign(T);
namespace fast { using ::min, ::max, ::clamp; }
namespace precise { using ::sqrt, ::rsqrt, ::exp, ::exp2, ::log, ::log2, ::sin, ::cos, ::powr; }

template <typename To, typename From> requires(sizeof(To) == sizeof(From)) To as_type(From);
template <typename T> T select(T, T, typename Lanes<T>::Test);
template <typename T> typename Lanes<T>::Test isnan(T);
template <typename T> typename Lanes<T>::Test isinf(T);
template <typename T> T ldexp(T, typename Lanes<T>::Whole);
template <typename T> T frexp(T, typename Lanes<T>::Whole&);
template <typename T> T extract_bits(T, uint, uint);
template <typename T> T insert_bits(T, T, uint, uint);
template <int N> float dot(vec<float, N>, vec<float, N>);
template <int N> float length(vec<float, N>);
template <int N> bool all(vec<bool, N>);
template <int N> bool any(vec<bool, N>);

enum class mem_flags { mem_none, mem_device, mem_threadgroup, mem_texture };
mem_flags operator|(mem_flags, mem_flags);
void threadgroup_barrier(mem_flags);
void simdgroup_barrier(mem_flags);

struct simd_vote {
  using vote_t = ulong;
  explicit operator vote_t() const;
};
simd_vote simd_ballot(bool);
bool simd_any(bool);
template <typename T> concept Narrow = !__is_same(T, long) && !__is_same(T, ulong) && !__is_same(T, bool);
template <Narrow T> T simd_shuffle_xor(T, ushort);
template <Narrow T> T simd_sum(T);
template <Narrow T> T simd_prefix_inclusive_sum(T);

template <typename T> struct atomic { using Value = T; };
using atomic_int = atomic<int>;
using atomic_uint = atomic<uint>;
using atomic_float = atomic<float>;
enum memory_order { memory_order_relaxed };
#define ATOMIC(name) \
  template <typename T> T atomic_##name##_explicit(volatile atomic<T>*, typename atomic<T>::Value, memory_order);
ATOMIC(fetch_add) ATOMIC(fetch_min) ATOMIC(fetch_max) ATOMIC(fetch_or) ATOMIC(fetch_and) ATOMIC(exchange)
template <typename T>
bool atomic_compare_exchange_weak_explicit(volatile atomic<T>*, T*, typename atomic<T>::Value, memory_order,
                                           memory_order);
