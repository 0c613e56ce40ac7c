//! Prints the library's header.

fn main() {
    print!("{}", lifetimes::c_header());
}
