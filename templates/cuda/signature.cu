#line 1 "the launch"
// Whether a user's kernel takes the arguments of a launch. A number's code is its size, and 16 more for a float. Any other
// type has the code 0, and may stand for any number: as a pointer's target always, and as a value if the sizes agree.
template <class T> struct rj_number { static constexpr int code = 0; };
#define RJ_NUMBER(T, base) template <> struct rj_number<T> { static constexpr int code = base + sizeof(T); };
RJ_NUMBER(double, 16) RJ_NUMBER(float, 16) RJ_NUMBER(bool, 0) RJ_NUMBER(char, 0) RJ_NUMBER(signed char, 0)
RJ_NUMBER(unsigned char, 0) RJ_NUMBER(short, 0) RJ_NUMBER(unsigned short, 0) RJ_NUMBER(int, 0) RJ_NUMBER(unsigned, 0)
RJ_NUMBER(long, 0) RJ_NUMBER(unsigned long, 0) RJ_NUMBER(long long, 0) RJ_NUMBER(unsigned long long, 0)

enum rj_role { RJ_VALUE, RJ_INPUT, RJ_OUTPUT, RJ_STATUS };

template <class T, int CODE> struct rj_fits {
    static constexpr bool value = rj_number<T>::code == 0 || rj_number<T>::code == CODE;
};

template <class T, rj_role ROLE, int CODE> struct rj_takes {
    static constexpr bool value = ROLE == RJ_VALUE && sizeof(T) == CODE % 16 && rj_fits<T, CODE>::value;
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
#define RJ_EXPECT(kernel, position, role, code, example) \
    static_assert(rj_parameter<decltype(::kernel), position, role, code>::value, \
        "argument " #position " needs a parameter like `" #example "`");

/*@expectations*/
