/* Uses every part of the header, and aborts at the first thing that is wrong. Numbers are checked against closed forms. */

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "lifetimes.h"

enum { ROWS = 4 };
static double times[ROWS] = {1, 2, 3, 6};
static double events[ROWS] = {1, 1, 0, 1};
static double zero = 0;

static lifetimes_device *device;

static bool near(double found, double expected) { return fabs(found - expected) < 1e-7; }

static bool fails(lifetimes_status found, lifetimes_status expected, const char *part_of_message) {
    printf("%d: %s\n", found, lifetimes_error_message());
    return found == expected && strstr(lifetimes_error_message(), part_of_message);
}

static double entry(const lifetimes_results *results, const char *name, ptrdiff_t row, ptrdiff_t column) {
    const lifetimes_array *array = lifetimes_results_find(results, name);
    assert(array && array->type == LIFETIMES_F64);
    return ((double *)array->data)[row * array->strides[0] + column * array->strides[1]];
}

static lifetimes_array column(const char *name, double *numbers) {
    return (lifetimes_array){.name = name, .data = numbers, .axes = 1, .shape = {ROWS}};
}

/* With both parameters 0, a row's loss is its time. */
static lifetimes_request weibull(lifetimes_array arguments[4], const char *method) {
    arguments[0] = column("time", times);
    arguments[1] = column("event", events);
    arguments[2] = (lifetimes_array){.name = "eta", .data = &zero};
    arguments[3] = (lifetimes_array){.name = "log_scale", .data = &zero};
    return (lifetimes_request){.program = "weibull", .method = method, .arguments = arguments, .argument_count = 4};
}

static void programs_are_listed(void) {
    size_t count;
    const lifetimes_program *programs = lifetimes_programs(&count);
    assert(count == 3 && !strcmp(programs[0].name, "weibull") && strstr(programs[0].docs, "right-censored"));
    assert(!programs[0].why_not_a_model && programs[1].why_not_a_model);
    assert(programs[0].variable_count == 2 && !strcmp(programs[0].variables[1], "log_scale"));
    const lifetimes_method *order2 = &programs[0].methods[2];
    assert(programs[0].method_count == 3 && !strcmp(order2->name, "order2") && !order2->element);
    assert(order2->argument_count == 4 && !strcmp(order2->arguments[1].kind, "uniform"));
    const lifetimes_operand *hessian = &order2->results[2];
    assert(order2->result_count == 3 && hessian->dim_count == 1 && hessian->dims[0] == 3);
    assert(hessian->column_count == 3 && !strcmp(hessian->columns[1], "eta,log_scale"));
    assert(programs[2].methods[0].results[0].type == LIFETIMES_BOOL);
}

static void rows_are_computed_and_reduced(void) {
    lifetimes_array arguments[4];
    lifetimes_request request = weibull(arguments, "order1");
    lifetimes_results *results;

    /* The values go backwards into a buffer, and the gradient to a new array. */
    double values[ROWS];
    lifetimes_array output = {
        .name = "value", .data = &values[ROWS - 1], .axes = 1, .shape = {ROWS}, .has_strides = true, .strides = {-1}};
    request.outputs = &output;
    request.output_count = 1;
    assert(lifetimes_call(device, &request, &results) == LIFETIMES_OK);
    size_t count;
    assert(!strcmp(lifetimes_results_list(results, &count)->name, "gradient") && count == 1);
    assert(!lifetimes_results_find(results, "value") && strstr(lifetimes_results_note(results), "CPU"));
    for (int row = 0; row < ROWS; row++) {
        assert(near(values[ROWS - 1 - row], times[row]));
        assert(near(entry(results, "gradient", row, 0), events[row] - times[row]));
    }
    lifetimes_results_free(results);

    request = weibull(arguments, "order0");
    const double expected[] = {[LIFETIMES_SUM] = 12, [LIFETIMES_MIN] = 1, [LIFETIMES_MAX] = 6};
    for (request.reduction = LIFETIMES_SUM; request.reduction <= LIFETIMES_MAX; request.reduction++) {
        assert(lifetimes_call(device, &request, &results) == LIFETIMES_OK);
        assert(near(entry(results, "value", 0, 0), expected[request.reduction]));
        lifetimes_results_free(results);
    }

    arguments[0] = (lifetimes_array){.name = "time", .data = times, .axes = 2, .shape = {2, 2}};
    arguments[1].axes = 0;
    request.reduction = LIFETIMES_SUM;
    request.is_per_column = request.is_strict = true;
    assert(lifetimes_call(device, &request, &results) == LIFETIMES_OK);
    assert(near(entry(results, "value", 0, 0), 4) && near(entry(results, "value", 1, 0), 8));
    lifetimes_results_free(results);
}

static void arguments_are_updated_and_rows_counted(void) {
    double own[ROWS] = {1, 2, 3, 6};
    double limit = 2.5;
    lifetimes_array arguments[] = {column("time", own), {.name = "limit", .data = &limit}};
    lifetimes_request request = {.program = "censor", .method = "order0", .arguments = arguments, .argument_count = 2};
    assert(lifetimes_call(device, &request, NULL) == LIFETIMES_OK && own[1] == 2 && own[3] == 2.5);

    lifetimes_results *results;
    arguments[1].name = "at";
    request.program = "at_risk";
    request.reduction = LIFETIMES_COUNT;
    assert(lifetimes_call(device, &request, &results) == LIFETIMES_OK);
    assert(*(uint64_t *)lifetimes_results_find(results, "count")->data == 2);
    lifetimes_results_free(results);
}

static void bad_input_is_named(void) {
    lifetimes_array arguments[4];
    lifetimes_request request;
    lifetimes_results *results;
#define FAILS(change, status, message)                                                \
    request = weibull(arguments, "order0");                                           \
    change;                                                                           \
    assert(fails(lifetimes_call(device, &request, &results), LIFETIMES_##status, message) && !results)

    FAILS(arguments[0].data = events, REFUSED, "time must be positive");
    assert(lifetimes_error_row() == 2);
    FAILS(request.program = "gamma", UNKNOWN_NAME, "weibull");
    assert(lifetimes_error_row() == -1);
    FAILS(request.method = "order9", UNKNOWN_NAME, "order2");
    FAILS(request.element = "f128", UNKNOWN_NAME, "f128");
    FAILS(arguments[0].name = "times", UNKNOWN_NAME, "times");
    FAILS(request.program = NULL, INVALID_ARGUMENT, "the program is NULL");
    FAILS(request.program = "\xff", INVALID_ARGUMENT, "UTF-8");
    FAILS(request.arguments = NULL, INVALID_ARGUMENT, "NULL");
    FAILS(request.argument_count = 3, INVALID_ARGUMENT, "log_scale");
    FAILS(request.reduction = 17, INVALID_ARGUMENT, "17");
    FAILS(request.is_strict = true, INVALID_ARGUMENT, "is_strict");
    FAILS(request.random_directions = 2, INVALID_ARGUMENT, "directions");
    FAILS(request.diagonal = arguments, INVALID_ARGUMENT, "diagonal");
    FAILS(arguments[0].name = NULL, INVALID_ARGUMENT, "name");
    FAILS(arguments[1] = arguments[0], INVALID_ARGUMENT, "`time` twice");
    FAILS(arguments[0].data = NULL, INVALID_ARGUMENT, "`time`");
    FAILS(arguments[0].type = LIFETIMES_F32, INVALID_ARGUMENT, "`time`");
    FAILS(arguments[0].type = -1, INVALID_ARGUMENT, "`time`");
    FAILS(arguments[0].axes = 99, INVALID_ARGUMENT, "`time`");
    FAILS(arguments[0].shape[0] = 3, INVALID_ARGUMENT, "`time`");
    FAILS(arguments[0].shape[0] = SIZE_MAX, INVALID_ARGUMENT, "`time`");
    FAILS(arguments[0].is_on_gpu = true, NO_GPU, "`time`");
    lifetimes_array onto_input = column("value", times);
    FAILS((request.outputs = &onto_input, request.output_count = 1), INVALID_ARGUMENT, "share memory");

    assert(fails(lifetimes_call(NULL, &request, NULL), LIFETIMES_INVALID_ARGUMENT, "the device is NULL"));
    assert(fails(lifetimes_call(device, NULL, NULL), LIFETIMES_INVALID_ARGUMENT, "the request is NULL"));
    assert(fails(lifetimes_model_fit(NULL, NULL, NULL), LIFETIMES_INVALID_ARGUMENT, "the model is NULL"));
    assert(fails(lifetimes_device_new(&(lifetimes_device_options){.policy = "fast"}, NULL), LIFETIMES_INVALID_ARGUMENT, "fast"));
    lifetimes_results_free(NULL);
}

/* An exponential model with a mean for each of two groups, which is their time for each event: 3/2 and 9/1. */
static void a_model_is_evaluated_and_fitted(lifetimes_term groups) {
    lifetimes_array nothing = {.data = &zero};
    lifetimes_term terms[] = {
        groups,
        {.variable = "log_scale", .kind = LIFETIMES_FIXED, .values = &nothing},
        {.variable = "eta", .kind = LIFETIMES_FIXED, .values = &nothing},
    };
    lifetimes_array data[] = {column("time", times), column("event", events)};
    lifetimes_model *model;
    lifetimes_results *results;
    assert(fails(lifetimes_model_new(device, "weibull", terms, 1, data, 2, &model), LIFETIMES_INVALID_ARGUMENT, "log_scale"));
    assert(lifetimes_model_new(device, "weibull", terms, 3, data, 2, &model) == LIFETIMES_OK);
    assert(lifetimes_model_coefficients(model) == 2);

    lifetimes_array zeros = {.data = (double[]){0, 0}, .axes = 1, .shape = {2}};
    lifetimes_array ones = {.data = (double[]){1, 1}, .axes = 1, .shape = {2}};
    assert(lifetimes_model_pass(model, "order2", &zeros, NULL, &results) == LIFETIMES_OK);
    assert(near(entry(results, "value", 0, 0), 12) && near(entry(results, "gradient", 1, 0), -8));
    assert(near(entry(results, "hessian", 1, 1), 9) && entry(results, "hessian", 0, 1) == 0);
    lifetimes_results_free(results);
    assert(lifetimes_model_pass(model, "hessian_vector", &zeros, &ones, &results) == LIFETIMES_OK);
    assert(near(entry(results, "product", 0, 0), 3));
    lifetimes_results_free(results);
    assert(fails(lifetimes_model_pass(model, "hessian_vector", &zeros, NULL, NULL), LIFETIMES_INVALID_ARGUMENT, "`u`"));
    assert(fails(lifetimes_model_pass(model, "order3", &zeros, NULL, NULL), LIFETIMES_UNKNOWN_NAME, "order3"));

    lifetimes_fit_options options = {.guess = &ones, .tolerance = 1e-10};
    assert(lifetimes_model_fit(model, &options, &results) == LIFETIMES_OK);
    assert(*(bool *)lifetimes_results_find(results, "converged")->data);
    assert(near(entry(results, "coefficients", 0, 0), log(1.5)) && near(entry(results, "coefficients", 1, 0), log(9)));
    assert(near(entry(results, "standard_errors", 0, 0), sqrt(0.5)));
    lifetimes_results_free(results);

    options.penalties = &(lifetimes_penalty){.matrix = &ones, .weight = 2};
    options.penalty_count = 1;
    assert(lifetimes_model_fit(model, &options, &results) == LIFETIMES_OK);
    double shrunk = entry(results, "coefficients", 1, 0);
    assert(near(1 - 9 * exp(-shrunk) + 2 * shrunk, 0));
    lifetimes_results_free(results);

    options.max_iterations = 1;
    options.guess = &zeros;
    assert(lifetimes_model_fit(model, &options, &results) == LIFETIMES_OK);
    assert(!*(bool *)lifetimes_results_find(results, "converged")->data);
    lifetimes_results_free(results);
    options.guess = &(lifetimes_array){.data = (double[]){0, -1000}, .axes = 1, .shape = {2}};
    assert(fails(lifetimes_model_fit(model, &options, NULL), LIFETIMES_NOT_FINITE, "row 2") && lifetimes_error_row() == 2);
    lifetimes_model_free(model);
}

static bool stop_at_once(void *questions) { return ++*(int *)questions; }

static void a_long_call_is_cancelled(void) {
    int questions = 0;
    lifetimes_device_options options = {.policy = "off", .should_stop = stop_at_once, .context = &questions};
    lifetimes_device *impatient;
    assert(lifetimes_device_new(&options, &impatient) == LIFETIMES_OK);
    lifetimes_array arguments[4];
    lifetimes_request request = weibull(arguments, "order0");
    request.reduction = LIFETIMES_SUM;
    arguments[2] = (lifetimes_array){.name = "eta", .data = &zero, .axes = 2, .shape = {1ULL << 40, 1}, .has_strides = true};
    assert(fails(lifetimes_call(impatient, &request, NULL), LIFETIMES_CANCELLED, "cancelled") && questions == 1);
    lifetimes_device_free(impatient);
}

int main(void) {
    setvbuf(stdout, NULL, _IONBF, 0);
    assert(lifetimes_device_new(&(lifetimes_device_options){.policy = "off", .threads = 2}, &device) == LIFETIMES_OK);
    programs_are_listed();
    rows_are_computed_and_reduced();
    arguments_are_updated_and_rows_counted();
    bad_input_is_named();
    a_long_call_is_cancelled();

    lifetimes_array dense = {.data = (double[]){1, 0, 1, 0, 0, 1, 0, 1}, .axes = 2, .shape = {ROWS, 2}};
    lifetimes_array ones = column(NULL, (double[]){1, 1, 1, 1});
    lifetimes_array levels = {.data = (uint32_t[]){0, 0, 1, 1}, .type = LIFETIMES_U32, .axes = 1, .shape = {ROWS}};
    lifetimes_array offsets = {.data = (size_t[]){0, 1, 2, 3, 4}, .type = LIFETIMES_SIZE, .axes = 1, .shape = {ROWS + 1}};
    a_model_is_evaluated_and_fitted((lifetimes_term){.variable = "eta", .kind = LIFETIMES_LINEAR, .values = &dense});
    a_model_is_evaluated_and_fitted(
        (lifetimes_term){.variable = "eta", .kind = LIFETIMES_INDEXED, .indices = &levels, .count = 2});
    a_model_is_evaluated_and_fitted((lifetimes_term){
        .variable = "eta", .kind = LIFETIMES_SPARSE, .values = &ones, .indices = &levels, .offsets = &offsets, .count = 2});
    lifetimes_device_free(device);
    return 0;
}
