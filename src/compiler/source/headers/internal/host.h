// Replaces a header of the host's. It declares just what a file's `using std::cout;` lines may
// name.
#pragma once

#include <gpulua/cstdio>
#include <gpulua/cstdlib>

namespace std
{
struct __host_only;
// Takes the room of that many pointers but has no fields, so a script passes {} for it.
template <int _Np> struct __host_only_room : __host_only_room<_Np - 1> {
    long : 64;
};
template <> struct alignas(8) __host_only_room<1> {
    long : 64;
};
// Templates may ask for its size, which is the one that it has in GCC's library.
struct __host_only_string : __host_only_room<4> {
    __host_only_string() = delete;
};
typedef __host_only_string string;
typedef __host_only cout, cerr, cin, endl;
// A struct that a kernel takes may hold these for the host, so they have GCC's sizes too. With
// arguments that could change the size, such as a deleter, they stay incomplete.
#define __GPULUA_OPAQUE(name, words, ...)                    \
    class name<__VA_ARGS__> : ::std::__host_only_room<words> \
    {                                                        \
      public:                                                \
        name() = delete;                                     \
    }
template <class...> class vector;
template <class _Tp> __GPULUA_OPAQUE(vector, 3, _Tp);
template <> __GPULUA_OPAQUE(vector, 5, bool);
using ::clock;
using ::clock_t;
// Before CUDA 12.9, CUB's iterators define operators that write to one.
struct __host_only_stream {
    template <class _Tp> __host_only_stream &operator<<(const _Tp &);
};
typedef __host_only_stream ostream;
struct ios_base {
    enum fmtflags { dec, failbit, fixed, left, scientific, skipws };
};
namespace chrono
{
}
} // namespace std

#include <gpulua/used/host>
