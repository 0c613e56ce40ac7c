pub struct Maß {
    pub größe: f64,
    pub new: f64,
}

/// Eine Größe.
/** Über
zwei Zeilen. */
#[row(wrt(η, θ), uniform(θ), order = 2)]
pub fn größe(η: f64, θ: f64, 重み: f64) -> Maß {
    assert!(
        重み >= 0.0,
        "重み darf \
         nicht
negativ sein??/"
    );
    let δ = η - θ;
    Maß { größe: 重み * δ * δ, new: δ.exp() }
}
