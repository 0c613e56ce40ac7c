//! Gradient descent with the steps that `particle` and `saddle` prescribe.

use rowjet_runtime::prelude::*;

const FIRST_RATE: f64 = 1e-5;
/// The descent ends at a gradient or a step that is no longer than this.
const TOLERANCE: f64 = 1e-5;
/// The rate doubles after so many good steps, and halves after a bad one.
const GOOD_STEPS: u32 = 10;

pub fn argmin<const N: usize>(f: impl Fn([f64; N]) -> f64, start: [f64; N]) -> [f64; N] {
    let mut x = start;
    let mut value = f(x);
    let mut gradient = grad(&f, x);
    let mut rate = FIRST_RATE;
    let mut good_steps = 0;
    loop {
        if good_steps == GOOD_STEPS {
            rate *= 2.0;
            good_steps = 0;
        }
        let slope = length(gradient);
        if slope <= TOLERANCE || rate * slope <= TOLERANCE {
            return x;
        }

        let mut trial = x;
        for i in 0..N {
            trial[i] -= rate * gradient[i];
        }
        let trial_value = f(trial);
        if trial_value < value {
            x = trial;
            value = trial_value;
            gradient = grad(&f, x);
            good_steps += 1;
        } else {
            rate /= 2.0;
            good_steps = 0;
        }
    }
}

pub fn length<const N: usize>(vector: [f64; N]) -> f64 {
    let mut sum = 0.0;
    for i in 0..N {
        sum += vector[i] * vector[i];
    }
    sum.sqrt()
}
