fn main() {
    rowjet_python_build::build("programs");
}
