// Größe
/*@größe*/

extern "C" __global__ void size(double weight, double* out, rowjet::Status status) {
    const auto row = rowjet::gru00f6u00dfe::order2(1.5, 0.5, weight);
    status.report(0, row);
    *out = row.gru00f6u00dfe + row.new_;
}
