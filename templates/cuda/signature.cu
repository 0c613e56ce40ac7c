#line 1 "the launch"
// Checks at compile time that a user's kernel takes the arguments of a launch.
//
// Types are compared by a code. A number's code is its size in bytes, plus RJ_FLOAT_CODE for a float. Any other type has
// the code 0, and may stand for any number: always as a pointer's target, and as a value if the sizes agree.
constexpr int RJ_FLOAT_CODE = 16;
template <class T> struct rj_number { static constexpr int code = 0; };
#define RJ_NUMBER(T, base) template <> struct rj_number<T> { static constexpr int code = base + sizeof(T); };
RJ_NUMBER(double, RJ_FLOAT_CODE) RJ_NUMBER(float, RJ_FLOAT_CODE)
RJ_NUMBER(bool, 0) RJ_NUMBER(char, 0) RJ_NUMBER(signed char, 0)
RJ_NUMBER(unsigned char, 0) RJ_NUMBER(short, 0) RJ_NUMBER(unsigned short, 0) RJ_NUMBER(int, 0) RJ_NUMBER(unsigned, 0)
RJ_NUMBER(long, 0) RJ_NUMBER(unsigned long, 0) RJ_NUMBER(long long, 0) RJ_NUMBER(unsigned long long, 0)

// What an argument is passed as.
enum rj_role { RJ_VALUE, RJ_INPUT, RJ_OUTPUT, RJ_STATUS };

// Whether the type T may stand for the number with this code.
template <class T, int CODE> struct rj_fits {
    static constexpr bool value = rj_number<T>::code == 0 || rj_number<T>::code == CODE;
};

// Whether a parameter of type T takes an argument with this role and code.
template <class T, rj_role ROLE, int CODE> struct rj_takes {
    static constexpr bool value = ROLE == RJ_VALUE && sizeof(T) == CODE % RJ_FLOAT_CODE && rj_fits<T, CODE>::value;
};
template <class T, rj_role ROLE, int CODE> struct rj_takes<T*, ROLE, CODE> {
    static constexpr bool value = ROLE == RJ_OUTPUT && rj_fits<T, CODE>::value;
};
template <class T, rj_role ROLE, int CODE> struct rj_takes<const T*, ROLE, CODE> {
    static constexpr bool value = (ROLE == RJ_INPUT || ROLE == RJ_OUTPUT) && rj_fits<T, CODE>::value;
};
template <rj_role ROLE, int CODE> struct rj_takes<rowjet::Status, ROLE, CODE> {
    static constexpr bool value = ROLE == RJ_STATUS;
};

// The same for a kernel's parameter in some position. One past its last is left for RJ_EXPECT_COUNT to report.
template <class Kernel, int POSITION, rj_role ROLE, int CODE> struct rj_parameter { static constexpr bool value = true; };
template <class First, class... Rest, int POSITION, rj_role ROLE, int CODE>
struct rj_parameter<void(First, Rest...), POSITION, ROLE, CODE> {
    static constexpr bool value =
        POSITION == 0 ? rj_takes<First, ROLE, CODE>::value : rj_parameter<void(Rest...), POSITION - 1, ROLE, CODE>::value;
};

template <class Kernel> struct rj_parameters;
template <class... All> struct rj_parameters<void(All...)> { static constexpr int count = sizeof...(All); };

#define RJ_EXPECT_COUNT(kernel, expected) \
    static_assert(rj_parameters<decltype(::kernel)>::count == expected, "it is given " #expected " arguments");
// The message is passed whole, so that the line which the compiler quotes shows it. Its own copy has `?` for a backtick.
#define RJ_EXPECT(kernel, position, role, code, message) \
    static_assert(rj_parameter<decltype(::kernel), position, role, code>::value, message);

/*@expectations*/
