//! What declared names are called in Python.

const KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except finally \
    for from global if import in is lambda nonlocal not or pass raise return try while with yield";

/// What Python calls some declared names, and then some of rowjet's that stand beside them.
///
/// A keyword, or one of ours that the declaration has taken, gains underscores until it is free. `description.py` follows
/// the same rule.
pub fn python_names<'n>(declared: &[&str], ours: impl IntoIterator<Item = &'n str>) -> Vec<String> {
    let mut taken: Vec<String> = declared.iter().map(|&name| name.into()).collect();
    let mut free = |name: &str| {
        let mut name = name.to_owned();
        while taken.contains(&name) || is_keyword(&name) {
            name.push('_');
        }
        taken.push(name.clone());
        name
    };
    let mut names: Vec<String> =
        declared.iter().map(|&name| if is_keyword(name) { free(name) } else { name.into() }).collect();
    names.extend(ours.into_iter().map(free));
    names
}

fn is_keyword(name: &str) -> bool {
    KEYWORDS.split(' ').any(|keyword| keyword == name)
}
