// Extends the maths functions in std to complex numbers. A using-declaration would bring libcu++'s
// overloads for real numbers too, which clash with NVRTC's.
#pragma once

#include <gpulua/cmath>

#define __GPULUA_STD_COMPLEX

namespace std
{

using ::cuda::std::complex;

// These are less specialised than libcu++'s, which therefore win where a call finds both.
#define __GPULUA_COMPLEX(f)                                \
    template <class _Tp, class = typename _Tp::value_type> \
    auto f(const _Tp &__z)->decltype(::cuda::std::f(__z))  \
    {                                                      \
        return ::cuda::std::f(__z);                        \
    }
__GPULUA_COMPLEX(abs)
__GPULUA_COMPLEX(acos)
__GPULUA_COMPLEX(acosh)
__GPULUA_COMPLEX(asin)
__GPULUA_COMPLEX(asinh)
__GPULUA_COMPLEX(atan)
__GPULUA_COMPLEX(atanh)
__GPULUA_COMPLEX(cos)
__GPULUA_COMPLEX(cosh)
__GPULUA_COMPLEX(exp)
__GPULUA_COMPLEX(log)
__GPULUA_COMPLEX(log10)
__GPULUA_COMPLEX(sin)
__GPULUA_COMPLEX(sinh)
__GPULUA_COMPLEX(sqrt)
__GPULUA_COMPLEX(tan)
__GPULUA_COMPLEX(tanh)
#undef __GPULUA_COMPLEX

template <class _Tp, class _Up,
          class = typename ::cuda::std::enable_if<__is_class(_Tp) || __is_class(_Up)>::type>
auto pow(const _Tp &__x, const _Up &__y) -> decltype(::cuda::std::pow(__x, __y))
{
    return ::cuda::std::pow(__x, __y);
}

} // namespace std
