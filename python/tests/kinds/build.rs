fn main() {
    rowjet_python_build::build("../../../tests/features/by_name/declarations.rs");
}
