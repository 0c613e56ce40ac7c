fn main() {
    rowjet_codegen::build("programs");
}
