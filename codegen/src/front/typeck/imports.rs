//! What the `use` items of a file or block bring into scope.

use rustc_hash::FxHashMap;

use crate::front::syntax::name_of;

#[derive(Default)]
pub struct Imports {
    /// The full path of each imported name.
    names: FxHashMap<String, Vec<String>>,
    /// The modules whose items are imported with `*`.
    pub globs: Vec<Vec<String>>,
}

impl Imports {
    pub fn add(&mut self, item: &syn::ItemUse) {
        self.tree(&item.tree, Vec::new())
    }

    fn tree(&mut self, mut tree: &syn::UseTree, mut prefix: Vec<String>) {
        while let syn::UseTree::Path(path) = tree {
            prefix.push(name_of(&path.ident));
            tree = &path.tree;
        }
        let (ident, alias) = match tree {
            syn::UseTree::Name(leaf) => (&leaf.ident, None),
            syn::UseTree::Rename(leaf) => (&leaf.ident, Some(name_of(&leaf.rename))),
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.tree(tree, prefix.clone()));
            }
            _ => return self.globs.push(prefix),
        };
        if ident != "self" {
            prefix.push(name_of(ident));
        }
        if let Some(name) = alias.or(prefix.last().cloned()) {
            self.names.insert(name, prefix);
        }
    }

    /// Replaces the first name of a path by its full path, if it is imported.
    pub fn expand(&self, segments: &mut Vec<String>) {
        if let Some(import) = segments.first().and_then(|first| self.names.get(first)) {
            segments.splice(..1, import.iter().cloned());
        }
    }

    /// The constant of `std` that a path means through a glob import, as `PI` does after `use std::f64::consts::*`.
    pub fn standard_constant(&self, path: &[String]) -> Option<crate::base::number::Number> {
        self.globs.iter().find_map(|glob| super::paths::standard_constant(&[glob, path].concat()))
    }
}
