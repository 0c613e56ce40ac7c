//! TOML blocks parse, and ask rowjet's crates only for versions and features that they have.

use toml::{Table, Value};

use super::workspace::{check_feature, package};
use super::{check_blocks, ensure};

#[test]
fn manifests_name_what_exists() {
    check_blocks("toml", |block| {
        let manifest: Table = block.code.parse().map_err(|error| format!("{error}"))?;
        let sections = ["dependencies", "build-dependencies"].iter().filter_map(|&key| manifest.get(key)?.as_table());
        let mut ours = sections.flatten().filter(|(name, _)| name.starts_with("rowjet"));
        ours.try_for_each(|(name, dependency)| check_dependency(name, dependency))
    });
}

fn check_dependency(name: &str, dependency: &Value) -> Result<(), String> {
    let package = package(name)?;
    if let Some(wanted) = dependency.get("version").unwrap_or(dependency).as_str() {
        ensure(package["version"].as_str().unwrap().starts_with(wanted), format!("{name} is not at {wanted}"))?;
    }
    let mut features = dependency.get("features").and_then(Value::as_array).into_iter().flatten();
    features.try_for_each(|feature| check_feature(package, feature.as_str().unwrap()))
}
