/* The C interface of the library `rowjet`. This file is generated: do not edit it.
 *
 * A struct that is zeroed has every default, so name only the fields that you need. A function that can fail returns a
 * status, and on failure sets what it was to give to NULL. Any number of threads may call at once, with the same handles.
 */

#ifndef ROWJET_H
#define ROWJET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors ---- */

typedef int32_t rowjet_status;
enum {
    ROWJET_OK = 0,
    ROWJET_INVALID_ARGUMENT = 1, /* A wrong type, shape or value, a missing argument, or a null pointer. */
    ROWJET_UNKNOWN_NAME = 2,     /* The message lists the names that there are. */
    ROWJET_REFUSED = 3,          /* A row failed a check. */
    ROWJET_NOT_FINITE = 4,       /* A fit cannot start, because the loss is not finite at the guess. */
    ROWJET_CANCELLED = 5,
    ROWJET_OUT_OF_MEMORY = 6,
    ROWJET_NO_GPU = 7,           /* There is no GPU, or nothing to compile for it. */
    ROWJET_GPU_FAILED = 8,
    ROWJET_INTERNAL_ERROR = 9    /* A fault in the library itself. */
};

/* This thread's last failure, in UTF-8. The text is valid until its next. */
const char *rowjet_error_message(void);

/* The row that this thread's last failure was about, counted from 0; or -1. */
int64_t rowjet_error_row(void);

/* ---- Arrays ---- */

typedef int32_t rowjet_type;
enum {
    ROWJET_F64 = 0,
    ROWJET_F32 = 1,
    ROWJET_F16 = 2,
    ROWJET_BF16 = 3,
    ROWJET_I32 = 4,
    ROWJET_I64 = 5,
    ROWJET_U8 = 6,
    ROWJET_U32 = 7,
    ROWJET_U64 = 8,
    ROWJET_SIZE = 9, /* size_t */
    ROWJET_BOOL = 10 /* One byte. Any but 0 is true. */
};

enum { ROWJET_MAX_AXES = 16 };

/* A view of numbers, which are never copied or converted. With no axes it is one number. */
typedef struct rowjet_array {
    const char *name;
    void *data; /* The element whose indices are all zero. */
    rowjet_type type;
    bool has_strides; /* If not, the array is row-major. A result always has them. */
    bool is_on_gpu;   /* In the primary context of the device's GPU, and ready in its default stream. */
    size_t axes;
    size_t shape[ROWJET_MAX_AXES];
    ptrdiff_t strides[ROWJET_MAX_AXES]; /* In elements. */
} rowjet_array;

/* The named arrays that a call, a pass or a fit gives, in host memory. */
typedef struct rowjet_results rowjet_results;

const rowjet_array *rowjet_results_list(const rowjet_results *results, size_t *count);

/* NULL if there is no such array. */
const rowjet_array *rowjet_results_find(const rowjet_results *results, const char *name);

/* Where a call or a pass ran, or why a fit stopped. */
const char *rowjet_results_note(const rowjet_results *results);

/* Frees the arrays and the note. Like each function that frees, it ignores NULL. */
void rowjet_results_free(rowjet_results *results);

/* ---- The programs ---- */

/* An argument or a result of a method. */
typedef struct rowjet_operand {
    const char *name;
    /* "uniform", "row", "updated", "slice", "table" or "offsets"; for a result "row", "summed", "offsets" or "records". */
    const char *kind;
    rowjet_type type;
    const size_t *dims; /* Of one row's value, or one entry of a table. One that depends on the call is 0. */
    size_t dim_count;
    const char *const *columns; /* For derivatives, what each position on the last axis is by, as in "eta,log_scale". */
    size_t column_count;
} rowjet_operand;

typedef struct rowjet_method {
    const char *name;
    const char *summary;
    const char *element; /* For a generic program, the type that this method is for, such as "f32"; or NULL. */
    const rowjet_operand *arguments;
    size_t argument_count;
    const rowjet_operand *results;
    size_t result_count;
} rowjet_method;

typedef struct rowjet_program {
    const char *name;
    const char *docs;
    const char *why_not_a_model; /* NULL if it can be one. */
    const char *const *variables; /* What is differentiated by. For a model, what its terms must name. */
    size_t variable_count;
    const rowjet_method *methods;
    size_t method_count;
} rowjet_program;

/* The list lasts as long as the library. */
const rowjet_program *rowjet_programs(size_t *count);

/* ---- Devices ---- */

typedef struct rowjet_device rowjet_device;

typedef struct rowjet_device_options {
    const char *policy; /* Whether to use a GPU: "off", "auto" or "required". NULL reads the environment, or is "auto". */
    size_t threads;     /* 0 is one for each processor. */
    size_t gpu;
    /* Asked every 50 ms of a long call, on the calling thread, whether to cancel it. It must return, and not jump. */
    bool (*should_stop)(void *context);
    void *context;
} rowjet_device_options;

/* The options may be NULL. */
rowjet_status rowjet_device_new(const rowjet_device_options *options, rowjet_device **device);
void rowjet_device_free(rowjet_device *device);

/* ---- Calls ---- */

typedef int32_t rowjet_reduction;
enum {
    ROWJET_EACH_ROW = 0,
    ROWJET_SUM = 1,
    ROWJET_MIN = 2,
    ROWJET_MAX = 3,
    ROWJET_COUNT = 4 /* The true rows of a `bool`, as the result "count". */
};

typedef struct rowjet_request {
    const char *program;
    const char *method;            /* Such as "order2". */
    const char *element;           /* For a generic program. NULL is "f64", or else its first type. */
    const rowjet_array *arguments; /* Only those that are updated are written to. */
    size_t argument_count;
    const rowjet_array *outputs; /* Buffers for any of the results, which are then not allocated. */
    size_t output_count;
    rowjet_reduction reduction;
    bool is_per_column; /* Reduces only along the first axis. */
    bool is_strict;     /* Sums from the first row to the last. */
    /* For a method with Taylor directions: either these, or so many random ones. And for "laplacian", a control variate. */
    const rowjet_array *directions;
    size_t random_directions;
    uint64_t seed;
    const rowjet_array *diagonal;
} rowjet_request;

/* Here and below, `results` may be NULL if none is wanted. */
rowjet_status rowjet_call(const rowjet_device *device, const rowjet_request *request, rowjet_results **results);

/* ---- Models and fits ---- */

typedef int32_t rowjet_term_kind;
enum {
    ROWJET_LINEAR = 0,  /* A row of the matrix `values`, times the coefficients from `first` on. */
    ROWJET_FREE = 1,    /* The coefficient `first`. */
    ROWJET_FIXED = 2,   /* `values`, with no coefficient: a number for each row, or one for all. */
    ROWJET_INDEXED = 3, /* The coefficient `first + indices[row]`, out of `count`. */
    ROWJET_SPARSE = 4   /* A row of the CSR matrix `offsets`, `indices` and `values`, which has `count` columns. */
};

/* A variable is the sum of the terms that name it. The names of a term's arrays are not used. */
typedef struct rowjet_term {
    const char *variable;
    rowjet_term_kind kind;
    size_t first;
    size_t count;
    const rowjet_array *values;  /* ROWJET_F64 */
    const rowjet_array *indices; /* ROWJET_U32 */
    const rowjet_array *offsets; /* ROWJET_SIZE */
} rowjet_term;

/* A program's total over all rows, as a function of coefficients. */
typedef struct rowjet_model rowjet_model;

/* `data` are the arguments that are not variables. The numbers of all the arrays must stay, unchanged, until the model is
 * freed. The descriptions and the device need not. */
rowjet_status rowjet_model_new(const rowjet_device *device, const char *program, const rowjet_term *terms, size_t term_count,
                               const rowjet_array *data, size_t data_count, rowjet_model **model);
void rowjet_model_free(rowjet_model *model);

size_t rowjet_model_coefficients(const rowjet_model *model);

/* "order0", "order1" and "order2" give "value", "gradient" and "hessian", as far as they go. "hessian_vector" gives
 * "product", and is the only pass that needs the direction `u`. */
rowjet_status rowjet_model_pass(const rowjet_model *model, const char *pass, const rowjet_array *coefficients,
                                const rowjet_array *u, rowjet_results **results);

/* Adds weight/2 b'Sb to the loss, where b are the coefficients from `first` on. */
typedef struct rowjet_penalty {
    const rowjet_array *matrix; /* S, or with one axis its diagonal. */
    size_t first;
    double weight; /* Always give it: 0 is a weight like any other, and turns the penalty off. */
} rowjet_penalty;

typedef struct rowjet_fit_options {
    const rowjet_array *guess; /* NULL is zeros. */
    double tolerance;          /* 0 is the default, here and in the next. */
    size_t max_iterations;
    const rowjet_penalty *penalties;
    size_t penalty_count;
} rowjet_fit_options;

/* Minimises the model. The options may be NULL. The results are "converged" (ROWJET_BOOL), "iterations" (ROWJET_SIZE),
 * "coefficients" and "log_likelihood", and "standard_errors" and "covariance" if the fit has them. A fit that does not
 * converge is no failure: its note says why. */
rowjet_status rowjet_model_fit(const rowjet_model *model, const rowjet_fit_options *options, rowjet_results **results);

#ifdef __cplusplus
}
#endif

#endif
