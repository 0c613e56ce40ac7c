//! Prints the random program of a seed, for `rowjet eval` and `rowjet emit`.

fn main() {
    let seed = std::env::args().nth(1).and_then(|seed| seed.parse().ok()).expect("usage: random_program SEED");
    print!("{}", rowjet_random_programs::program(seed).source);
}
