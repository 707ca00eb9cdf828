// What the probes of probes.c are written with.

// T without its pointers, references, extents and qualifiers.
template <class T> struct __gpulua_strip { typedef T type; };
template <class T> struct __gpulua_strip<T *> : __gpulua_strip<T> {};
template <class T> struct __gpulua_strip<T *__restrict__> : __gpulua_strip<T> {};
template <class T> struct __gpulua_strip<T &> : __gpulua_strip<T> {};
template <class T> struct __gpulua_strip<const T> : __gpulua_strip<T> {};
template <class T> struct __gpulua_strip<volatile T> : __gpulua_strip<T> {};
template <class T> struct __gpulua_strip<const volatile T> : __gpulua_strip<T> {};
template <class T, size_t N> struct __gpulua_strip<T[N]> : __gpulua_strip<T> {};
template <class T, size_t N> struct __gpulua_strip<const T[N]> : __gpulua_strip<T> {};
template <class T> using __gpulua_core = typename __gpulua_strip<T>::type;

template <int I, class Function> struct __gpulua_parameter;
template <class First, class... Rest> struct __gpulua_parameter<0, void(First, Rest...)> {
    typedef First type;
};
template <int I, class First, class... Rest>
struct __gpulua_parameter<I, void(First, Rest...)> : __gpulua_parameter<I - 1, void(Rest...)> {};

// A type that is declared but never defined gets a box with nothing in it.
#pragma pack()
template <class T, class = void> struct __gpulua_box { char pad; };
template <class T> struct __gpulua_box<T, decltype(void(sizeof(T)))> { char pad; T value; };
