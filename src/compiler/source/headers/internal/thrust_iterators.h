// Before CUDA 12.9, CUB's iterators and thrust::complex need a little from three of Thrust's
// headers, which are host code. This shim replaces them.
#pragma once

#include <gpulua/iterator>
#include <thrust/version.h>

#ifdef __GPULUA_LIBCUDACXX
#include <cuda/std/iterator>
namespace std
{
using ::cuda::std::iterator_traits;
using ::cuda::std::random_access_iterator_tag;
} // namespace std
#endif

THRUST_NAMESPACE_BEGIN

using ::std::iterator_traits;

struct any_system_tag;
struct device_system_tag;
struct random_access_traversal_tag;

template <class _Iterator> struct is_contiguous_iterator : ::std::is_pointer<_Iterator> {
};

namespace detail
{
template <class _System, class _Traversal, class _Value, class _Reference>
struct iterator_facade_category {
    typedef ::std::random_access_iterator_tag type;
};
} // namespace detail

THRUST_NAMESPACE_END
