// Stands in for headers that only main() needs, or whose device half NVRTC has built in. It
// declares just what a file's `using std::cout;` lines may name.
#pragma once

#include <cstdio>
#include <cstdlib>

namespace std {
struct __host_only;
typedef __host_only string, cout, cerr, cin, endl;
template <class T> class vector;
namespace chrono {}
}
