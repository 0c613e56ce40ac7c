//! Memory beyond the data does not grow with the rows.

use crate::reference::{matrix, point};
use crate::sums::weibull_model;

#[test]
fn ten_times_the_rows_take_only_a_few_more_levels_of_the_tree() {
    let device = rowjet_test_support::cpu_with_threads(1);
    let [few, many] = [5_000, 50_000].map(|rows| {
        let x = matrix(rows, 4, 1);
        let [at, _] = point(5);
        let model = weibull_model(x.view());
        allocation_counter::measure(|| drop(model.order2(&device, &at).unwrap())).bytes_total
    });
    assert!(few < 64 << 10 && many < few + 4096, "{few} bytes, and then {many}");
}
