example!("language.md: pub fn weibull");
