//! Links within the repository lead to a file, and to a heading if they name one.

use crate::pages::{Page, manual, root};

#[test]
fn every_link_leads_somewhere() {
    let mut broken = Vec::new();
    for page in manual().into_iter().chain([Page::read("ARCHITECTURE.md".into())]) {
        let internal = page.links.iter().filter(|link| !link.contains("://"));
        let faults = internal.filter(|link| !leads_somewhere(&page, link));
        broken.extend(faults.map(|link| format!("{}: {link}", page.path.display())));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn a_link_to_a_missing_file_or_heading_is_broken() {
    let page = Page::read("docs/rust.md".into());
    assert!(leads_somewhere(&page, "#while-and-loop") && leads_somewhere(&page, "../README.md#limits"));
    assert!(!leads_somewhere(&page, "#limits") && !leads_somewhere(&page, "README.md"));
}

#[test]
fn the_readme_lists_every_page() {
    let readme = Page::read("README.md".into());
    for page in manual().iter().filter(|page| page.path != readme.path) {
        assert!(readme.links.iter().any(|link| page.path == std::path::Path::new(link)), "{}", page.path.display());
    }
}

fn leads_somewhere(page: &Page, link: &str) -> bool {
    let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
    let path = if file.is_empty() { page.path.clone() } else { page.path.parent().unwrap().join(file) };
    root().join(&path).exists()
        && (wanted.is_empty() || Page::read(path).headings.iter().any(|heading| anchor(heading) == wanted))
}

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let kept = |character: &char| character.is_alphanumeric() || "-_".contains(*character);
    heading.to_lowercase().replace(' ', "-").chars().filter(kept).collect()
}
