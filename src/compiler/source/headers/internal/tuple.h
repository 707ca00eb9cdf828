// libcu++ declares std::tuple_size and std::tuple_element, but not their short forms.
#pragma once

namespace std
{
template <size_t _Ip, class _Tp> using tuple_element_t = typename tuple_element<_Ip, _Tp>::type;
template <class _Tp> constexpr size_t tuple_size_v = tuple_size<_Tp>::value;
} // namespace std
