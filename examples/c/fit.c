/* Fits a Weibull regression to a few rows. docs/c.md says how to build it. */

#include <stdio.h>
#include <stdlib.h>

#include "lifetimes.h"

static void check(lifetimes_status status) {
    if (status != LIFETIMES_OK) {
        fprintf(stderr, "error: %s\n", lifetimes_error_message());
        exit(1);
    }
}

int main(void) {
    enum { ROWS = 8 };
    double x[ROWS][2] = {{1, 0}, {1, 0}, {1, 0}, {1, 0}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};
    double time[ROWS] = {6, 9, 13, 20, 11, 25, 31, 40};
    double event[ROWS] = {1, 1, 1, 0, 1, 1, 0, 1};

    lifetimes_array design = {.data = x, .axes = 2, .shape = {ROWS, 2}};
    lifetimes_term terms[] = {
        {.variable = "eta", .kind = LIFETIMES_LINEAR, .values = &design, .first = 0},
        {.variable = "log_scale", .kind = LIFETIMES_FREE, .first = 2},
    };
    lifetimes_array data[] = {
        {.name = "time", .data = time, .axes = 1, .shape = {ROWS}},
        {.name = "event", .data = event, .axes = 1, .shape = {ROWS}},
    };

    lifetimes_device *device;
    lifetimes_model *model;
    lifetimes_results *fit;
    check(lifetimes_device_new(NULL, &device));
    check(lifetimes_model_new(device, "weibull", terms, 2, data, 2, &model));
    check(lifetimes_model_fit(model, NULL, &fit));

    const double *coefficients = lifetimes_results_find(fit, "coefficients")->data;
    printf("%s\n%.17g %.17g %.17g\n", lifetimes_results_note(fit), coefficients[0], coefficients[1], coefficients[2]);

    lifetimes_results_free(fit);
    lifetimes_model_free(model);
    lifetimes_device_free(device);
    return 0;
}
