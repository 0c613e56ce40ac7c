// Follows the header of more/, and compiles only if its names and signatures are as documented.

template <class A, class B> struct Same { static constexpr bool value = false; };
template <class A> struct Same<A, A> { static constexpr bool value = true; };
#define HAS_TYPE(item, ...) static_assert(Same<decltype(item), __VA_ARGS__>::value, #item)

namespace cubic = rowjet::cubic;
using Length = unsigned long long;

HAS_TYPE(cubic::order0, cubic::Order0(double, double));
HAS_TYPE(cubic::order1, cubic::Order1(double, double));
HAS_TYPE(cubic::order2, cubic::Order2(double, double));
HAS_TYPE(cubic::order3, cubic::Order3(double, double));
HAS_TYPE(cubic::order4, cubic::Order4(double, double));
HAS_TYPE(cubic::partials, cubic::Partials(double, double));
HAS_TYPE(cubic::dense, cubic::Dense(double, double));
HAS_TYPE(cubic::hessian_vector, cubic::HessianVector(double, double, const double*));
HAS_TYPE(cubic::third_contracted, cubic::ThirdContracted(double, double, const double*));
HAS_TYPE(cubic::fourth_contracted, cubic::FourthContracted(double, double, const double*, const double*));
HAS_TYPE(cubic::message, const char*(unsigned));

// No derivative of `cubic` is zero, so every release stores them all.
HAS_TYPE(cubic::Order4::value, double);
HAS_TYPE(cubic::Order4::gradient, double[2]);
HAS_TYPE(cubic::Order4::hessian, double[3]);
HAS_TYPE(cubic::Order4::third, double[4]);
HAS_TYPE(cubic::Order4::fourth, double[5]);
HAS_TYPE(cubic::Order4::refused, unsigned);
HAS_TYPE(cubic::Partials::partials, double[1]);
HAS_TYPE(cubic::Dense::partials, double[2]);
HAS_TYPE(cubic::HessianVector::product, double[2]);
HAS_TYPE(cubic::ThirdContracted::matrix, double[3]);

HAS_TYPE(rowjet::several::order1, rowjet::several::Order1(const double*, float, bool));
HAS_TYPE(rowjet::several::Order1::value_0, double[2]);
HAS_TYPE(rowjet::several::Order1::value_1, bool);
HAS_TYPE(rowjet::several::Order1::refused, unsigned);

HAS_TYPE(
    rowjet::scalars::order0,
    rowjet::scalars::Order0(unsigned char, int, unsigned, long long, Length, Length, unsigned short, unsigned short)
);
HAS_TYPE(rowjet::scalars::Order0::value_0, unsigned short);
HAS_TYPE(rowjet::scalars::Order0::value_1, Length);

HAS_TYPE(rowjet::same::f32::order0, rowjet::same::f32::Order0(float));
HAS_TYPE(rowjet::same::f64::order0, rowjet::same::f64::Order0(double));
HAS_TYPE(rowjet::same::bool_::order0, rowjet::same::bool_::Order0(bool));
HAS_TYPE(rowjet::same::message, const char*(unsigned));

HAS_TYPE(rowjet::bump::order0, rowjet::bump::Order0(double&, const double*, Length));
HAS_TYPE(rowjet::first::order0, rowjet::first::Order0(const double*, Length));
HAS_TYPE(rowjet::gather::order0, rowjet::gather::Order0(Length, const double*, Length, Length));
HAS_TYPE(rowjet::square::order0, rowjet::square::Order0(const double*, Length));

HAS_TYPE(rowjet::names::Order0::refused_, double);
HAS_TYPE(rowjet::names::Order0::class_, double);
HAS_TYPE(rowjet::names::Order0::N_, double);
HAS_TYPE(rowjet::names::Order0::vrj_own, double);
HAS_TYPE(rowjet::names::Order0::u03b7, double);

extern "C" __global__ void accessors(const double* x, int i, double* out) {
    const cubic::Order4 all = cubic::order4(x[0], x[1]);
    out[0] = all.gradient_at(i);
    out[1] = all.hessian_at(i, 0);
    out[2] = all.third_at(i, 1, 0);
    out[3] = all.fourth_at(i, 1, 0, 1);
    out[4] = cubic::partials(x[0], x[1]).partials_at(1, 0);
    out[5] = cubic::hessian_vector(x[0], x[1], x).product_at(i);
    out[6] = cubic::third_contracted(x[0], x[1], x).matrix_at(i, 0);
    out[7] = cubic::fourth_contracted(x[0], x[1], x, x).matrix_at(i, 0);
    out[8] = rowjet::several::order1(x, 1.0f, true).jacobian_at(1, i);
    out[9] = cubic::message(all.refused)[0];
}
