// PyTorch's views of a tensor for kernels: a pointer with sizes and strides, counted in elements.
#pragma once

namespace at
{

template <class _Tp> struct DefaultPtrTraits {
    typedef _Tp *PtrType;
};
template <class _Tp> struct RestrictPtrTraits {
    typedef _Tp *__restrict__ PtrType;
};

template <class _Tp, size_t _Np, template <class> class _Traits = DefaultPtrTraits,
          class _Index = __GPULUA_INT64>
struct TensorAccessor;

// What indexing gives: a view with one dimension fewer, or an element.
template <class _Tp, size_t _Np, template <class> class _Traits, class _Index> struct __indexed {
    typedef TensorAccessor<_Tp, _Np - 1, _Traits, _Index> __type;
    static __type __at(_Tp *__data, const _Index *__sizes, const _Index *__strides)
    {
        return { __data, __sizes + 1, __strides + 1 };
    }
};
template <class _Tp, template <class> class _Traits, class _Index>
struct __indexed<_Tp, 1, _Traits, _Index> {
    typedef _Tp &__type;
    static __type __at(_Tp *__data, const _Index *, const _Index *)
    {
        return *__data;
    }
};

#define __GPULUA_ACCESSOR_METHODS                                                            \
    _Tp *data() const                                                                        \
    {                                                                                        \
        return data_;                                                                        \
    }                                                                                        \
    _Index size(_Index __i) const                                                            \
    {                                                                                        \
        return sizes_[__i];                                                                  \
    }                                                                                        \
    _Index stride(_Index __i) const                                                          \
    {                                                                                        \
        return strides_[__i];                                                                \
    }                                                                                        \
    typename __indexed<_Tp, _Np, _Traits, _Index>::__type operator[](_Index __i) const       \
    {                                                                                        \
        return __indexed<_Tp, _Np, _Traits, _Index>::__at(data_ + strides_[0] * __i, sizes_, \
                                                          strides_);                         \
    }

template <class _Tp, size_t _Np, template <class> class _Traits, class _Index>
struct TensorAccessor {
    typename _Traits<_Tp>::PtrType data_;
    const _Index *sizes_, *strides_;
    __GPULUA_ACCESSOR_METHODS
};

template <class _Tp, size_t _Np, template <class> class _Traits = DefaultPtrTraits,
          class _Index = __GPULUA_INT64>
struct GenericPackedTensorAccessor {
    typename _Traits<_Tp>::PtrType data_;
    _Index sizes_[_Np], strides_[_Np];
    __GPULUA_ACCESSOR_METHODS
};
#undef __GPULUA_ACCESSOR_METHODS

template <class _Tp, size_t _Np, template <class> class _Traits = DefaultPtrTraits,
          class _Index = __GPULUA_INT64>
using PackedTensorAccessor = GenericPackedTensorAccessor<_Tp, _Np, _Traits, _Index>;
template <class _Tp, size_t _Np, template <class> class _Traits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<_Tp, _Np, _Traits, int>;
template <class _Tp, size_t _Np, template <class> class _Traits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<_Tp, _Np, _Traits, __GPULUA_INT64>;

} // namespace at
