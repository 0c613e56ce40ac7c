//! Every program in the repository's Rust and Markdown files, each with the items that it needs.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use quote::ToTokens;
use syn::Item;

use super::changes::words;

pub fn all(root: &Path) -> Vec<String> {
    let listed = Command::new("git").args(["ls-files", "-z", "*.rs", "*.md"]).current_dir(root).output().unwrap();
    let names = String::from_utf8(listed.stdout).unwrap();
    let texts = names.split('\0').filter_map(|name| std::fs::read_to_string(root.join(name)).ok());
    // What lies between Markdown's fences is tried too, and whatever is not Rust is dropped.
    let parts = |text: String| -> Vec<String> {
        let blocks = text.split("\n```").filter_map(|block| block.strip_prefix("rust"));
        blocks.chain([&*text]).filter(|part| part.contains("#[row")).map(String::from).collect()
    };
    let files = texts.flat_map(parts).filter_map(|text| syn::parse_file(&text).ok());
    let programs: BTreeSet<String> = files.flat_map(|file| programs(&file.items)).collect();
    assert!(programs.len() > 100, "this test needs a git checkout");
    programs.into_iter().collect()
}

fn programs(items: &[Item]) -> Vec<String> {
    let is_row = |attribute: &syn::Attribute| attribute.path().is_ident("row");
    let alone = |program: &Item| {
        let mut kept = vec![program.clone()];
        let mut rest = items.to_vec();
        rest.retain(|item| name(item) != name(program));
        let mut next = 0;
        while let Some(item) = kept.get(next) {
            let text = item.to_token_stream().to_string();
            let needed = |item: &mut Item| name(item).is_some_and(|name| words(&text).any(|word| word == name));
            kept.extend(rest.extract_if(.., needed));
            next += 1;
        }
        for item in &mut kept[1..] {
            if let Item::Fn(helper) = item {
                helper.attrs.retain(|attribute| !is_row(attribute));
            }
        }
        kept.extend(rest.into_iter().filter(|item| matches!(item, Item::Use(_))));
        let mut file = syn::parse_file("").unwrap();
        file.items = kept;
        prettyplease::unparse(&file).lines().filter(|line| !line.contains("///")).flat_map(|it| [it, "\n"]).collect()
    };
    items.iter().filter(|item| matches!(item, Item::Fn(it) if it.attrs.iter().any(is_row))).map(alone).collect()
}

fn name(item: &Item) -> Option<String> {
    let ident = match item {
        Item::Fn(item) => &item.sig.ident,
        Item::Const(item) => &item.ident,
        Item::Struct(item) => &item.ident,
        Item::Type(item) => &item.ident,
        _ => return None,
    };
    Some(ident.to_string())
}
