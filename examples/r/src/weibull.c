/* Passes R's vectors to the library without a copy. R leaves a function by jumping, so no handle is held across a call
 * that can fail without something to free it. */

#define R_NO_REMAP
#include <R.h>
#include <R_ext/Rdynload.h>
#include <Rinternals.h>

#include "lifetimes.h"

static void look_for_interrupt(void *unused) { R_CheckUserInterrupt(); }

/* An interrupt jumps only as far as R_ToplevelExec, and so never through the library. */
static bool is_interrupted(void *unused) { return !R_ToplevelExec(look_for_interrupt, NULL); }

static lifetimes_array vector(const char *name, SEXP numbers) {
    return (lifetimes_array){.name = name, .data = REAL(numbers), .axes = 1, .shape = {XLENGTH(numbers)}};
}

/* NULL if the fit has no such result. A covariance is symmetric, so the order of its axes does not matter. */
static SEXP copy(const lifetimes_results *fit, const char *name) {
    const lifetimes_array *array = lifetimes_results_find(fit, name);
    if (!array) return R_NilValue;
    R_xlen_t len = 1;
    for (size_t axis = 0; axis < array->axes; axis++) len *= array->shape[axis];
    SEXP numbers = Rf_allocVector(REALSXP, len);
    Memcpy(REAL(numbers), (double *)array->data, len);
    return numbers;
}

static SEXP to_list(void *fit) {
    const char *names[] = {"coefficients", "covariance", "log_likelihood", "converged", "note", ""};
    SEXP list = PROTECT(Rf_mkNamed(VECSXP, names));
    for (int position = 0; position < 3; position++) SET_VECTOR_ELT(list, position, copy(fit, names[position]));
    SET_VECTOR_ELT(list, 3, Rf_ScalarLogical(*(bool *)lifetimes_results_find(fit, "converged")->data));
    SET_VECTOR_ELT(list, 4, Rf_ScalarString(Rf_mkCharCE(lifetimes_results_note(fit), CE_UTF8)));
    UNPROTECT(1);
    return list;
}

static void free_results(void *fit) { lifetimes_results_free(fit); }

static SEXP fit_weibull(SEXP x, SEXP offset, SEXP time, SEXP event) {
    size_t rows = Rf_nrows(x);
    size_t columns = Rf_ncols(x);
    /* R's matrices are column-major. */
    lifetimes_array design = {
        .data = REAL(x), .axes = 2, .shape = {rows, columns}, .has_strides = true, .strides = {1, rows}};
    lifetimes_array offsets = vector("offset", offset);
    lifetimes_term terms[] = {
        {.variable = "eta", .kind = LIFETIMES_LINEAR, .values = &design, .first = 0},
        {.variable = "eta", .kind = LIFETIMES_FIXED, .values = &offsets},
        {.variable = "log_scale", .kind = LIFETIMES_FREE, .first = columns},
    };
    lifetimes_array data[] = {vector("time", time), vector("event", event)};

    lifetimes_device *device = NULL;
    lifetimes_model *model = NULL;
    lifetimes_results *fit = NULL;
    lifetimes_status status = lifetimes_device_new(&(lifetimes_device_options){.should_stop = is_interrupted}, &device);
    if (status == LIFETIMES_OK) status = lifetimes_model_new(device, "weibull", terms, 3, data, 2, &model);
    if (status == LIFETIMES_OK) status = lifetimes_model_fit(model, NULL, &fit);
    lifetimes_model_free(model);
    lifetimes_device_free(device);
    if (status != LIFETIMES_OK) {
        Rf_error("%s%s", lifetimes_error_message(), lifetimes_error_row() < 0 ? "" : " (rows are counted from 0)");
    }
    return R_ExecWithCleanup(to_list, fit, free_results, fit);
}

void R_init_lifetimes(DllInfo *library) {
    static const R_CallMethodDef calls[] = {{"fit_weibull", (DL_FUNC)&fit_weibull, 4}, {NULL, NULL, 0}};
    R_registerRoutines(library, NULL, calls, NULL, NULL);
    R_useDynamicSymbols(library, FALSE);
}
