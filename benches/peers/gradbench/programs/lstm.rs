//! The loss of an LSTM with diagonal weights on one sequence, which is one row.

use rowjet_runtime::prelude::*;

/// The weights, and then the biases, of the forget, input, output and change gates.
type Gates = [f64; 8];

/// `gates` and `state` have an entry for each unit of each layer, and `ends` has each unit's input weight, output weight and
/// output bias. `sequence` has a number for each unit at each time.
#[row(wrt(gates, ends))]
pub fn sequence_loss(gates: &[Gates], ends: &[[f64; 3]], state: &[[f64; 2]], sequence: &[f64]) -> f64 {
    let units = ends.len();
    let layers = gates.len() / units;
    let steps = sequence.len() / units - 1;
    let mut state = state.to_vec();
    let mut signal = vec![0.0; units];
    let mut total = 0.0;
    for time in 0..steps {
        for unit in 0..units {
            signal[unit] = sequence[time * units + unit] * ends[unit][0];
        }
        for layer in 0..layers {
            for unit in 0..units {
                let next = advance(gates[layer * units + unit], state[layer * units + unit], signal[unit]);
                state[layer * units + unit] = next;
                signal[unit] = next[0];
            }
        }

        let mut normaliser = 2.0;
        let mut matched = 0.0;
        let mut expected = 0.0;
        for unit in 0..units {
            let prediction = signal[unit] * ends[unit][1] + ends[unit][2];
            let truth = sequence[(time + 1) * units + unit];
            normaliser += prediction.exp();
            matched += truth * prediction;
            expected += truth;
        }
        total += matched - expected * normaliser.ln();
    }
    -total / (steps * units) as f64
}

/// A unit's next hidden value and cell.
fn advance(gates: Gates, [hidden, cell]: [f64; 2], input: f64) -> [f64; 2] {
    let forget = sigmoid(input * gates[0] + gates[4]);
    let ingate = sigmoid(hidden * gates[1] + gates[5]);
    let outgate = sigmoid(input * gates[2] + gates[6]);
    let change = (hidden * gates[3] + gates[7]).tanh();
    let cell = cell * forget + ingate * change;
    [outgate * cell.tanh(), cell]
}
