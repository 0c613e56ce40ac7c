struct /*@job*/ {
    static constexpr int STEPS = /*@steps*/, OPERANDS = /*@operands*/;
    static constexpr bool HAS_SCRATCH = /*@has_scratch*/;

    struct Arguments {
        /*@arguments*/
    };

    // An element's scalar inputs, and the new values of those that it updates.
    struct Row {
        /*@row*/
    };

    // Its other outputs.
    struct Total {
        /*@total*/
        template <class Visit> RJ_INLINE void rj_each(const Total& rj_other, Visit rj_visit) {
            /*@each*/
        }
    };

    template <class At> static RJ_INLINE void load(const Arguments& arguments, const At& at, Row& row) {
        /*@loads*/
    }

    template <class At, class Sinks>
    static RJ_INLINE rj_u32 compute(const Arguments& arguments, const At& at, Row& row, Total& total, const Sinks& sinks) {
        /*@needs*/
        const rj_u32 check = /*@call*/;
        /*@report*/
        return check;
    }

    template <class At> static RJ_INLINE void update(const Arguments& arguments, const At& at, const Row& row) {
        /*@updates*/
    }

    template <class At> static RJ_INLINE void store(const Arguments& arguments, const At& at, const Total& total) {
        /*@stores*/
    }
    /*@wide*/
};
