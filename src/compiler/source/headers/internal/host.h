// Replaces a header of the host's. It declares just what a file's `using std::cout;` lines may
// name.
#pragma once

#include <gpulua/cstdio>
#include <gpulua/cstdlib>

namespace std
{
struct __host_only;
// Templates may ask for its size, which is the one that it has in GCC's library.
struct __host_only_string {
    __host_only_string() = delete;
    void *__opaque[4];
};
typedef __host_only_string string;
typedef __host_only cout, cerr, cin, endl;
template <class...> class vector;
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
