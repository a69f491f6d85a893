//! Holds the imports of each crate to the picture of its layers in `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{ItemMod, ItemUse, UseTree};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const PAGE: &str = include_str!("../../../../docs/architecture.md");

/// The line of the picture on which each module stands, by crate.
fn layers() -> BTreeMap<&'static str, BTreeMap<&'static str, usize>> {
    let picture = PAGE.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    let (mut crates, mut current) = (BTreeMap::<_, BTreeMap<_, _>>::new(), "");
    for (number, line) in picture.lines().enumerate() {
        let mut names = line.split('#').next().unwrap().split_whitespace();
        match line.starts_with(' ') {
            true => names.for_each(|it| _ = crates.entry(current).or_default().insert(it, number)),
            false => current = names.next().unwrap(),
        }
    }
    crates
}

/// Collects the paths in a file, outside its unit tests.
#[derive(Default)]
struct Paths(Vec<Vec<String>>);

impl Paths {
    fn of(source: &str) -> Vec<Vec<String>> {
        let mut paths = Self::default();
        paths.visit_file(&syn::parse_file(source).unwrap());
        paths.0
    }

    fn add_tree(&mut self, start: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| [start, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add_tree(&with(&path.ident), &path.tree),
            UseTree::Name(name) => self.0.push(with(&name.ident)),
            UseTree::Rename(name) => self.0.push(with(&name.ident)),
            UseTree::Glob(_) => self.0.push(start.to_vec()),
            UseTree::Group(group) => group.items.iter().for_each(|it| self.add_tree(start, it)),
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_tree(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.0.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, module: &ItemMod) {
        if module.ident != "tests" {
            visit::visit_item_mod(self, module);
        }
    }
}

/// The names at the crate's root that the files under `path` use. `depth` is that of its module.
fn root_names(path: &Path, depth: usize) -> BTreeSet<String> {
    if path.is_dir() {
        let files = fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
        let depth_of = |file: &Path| depth + usize::from(!file.ends_with("mod.rs"));
        return files.flat_map(|file| root_names(&file, depth_of(&file))).collect();
    }
    if path.extension().is_none_or(|extension| extension != "rs") {
        return BTreeSet::new();
    }
    let at_root = |path: Vec<String>| match path.iter().take_while(|it| *it == "super").count() {
        0 if path[0] == "crate" => path.get(1).cloned(),
        supers => path.get(supers).filter(|_| supers == depth).cloned(),
    };
    Paths::of(&fs::read_to_string(path).unwrap()).into_iter().filter_map(at_root).collect()
}

#[test]
fn imports_point_down() {
    let (crates, mut mistakes, mut imports) = (layers(), Vec::new(), 0);
    assert_eq!(Vec::from_iter(crates.keys()), [&"skills-core", &"skills-host", &"skills-schema"]);
    for (name, lines) in crates {
        let source = Path::new(ROOT).join(name).join("src");
        // Such as `Executor`, which the root takes from `executor`.
        let exports = Paths::of(&fs::read_to_string(source.join("lib.rs")).unwrap());
        let line_of = |item: &String| {
            let export = exports.iter().filter(|path| path.last() == Some(item)).flatten();
            std::iter::once(item).chain(export).find_map(|name| lines.get(name.as_str()))
        };
        let mut unseen = BTreeSet::from_iter(lines.keys().copied());
        for path in fs::read_dir(&source).unwrap().map(|entry| entry.unwrap().path()) {
            let module = path.file_stem().unwrap().to_str().unwrap();
            unseen.remove(module);
            let Some(own) = lines.get(module) else {
                mistakes.extend((module != "lib").then(|| format!("{name}: add {module}")));
                continue;
            };
            for item in root_names(&path, 1) {
                let is_own = item == module
                    || exports
                        .iter()
                        .any(|it| it.last() == Some(&item) && it.contains(&module.into()));
                imports += 1;
                if !is_own && line_of(&item).is_some_and(|line| line <= own) {
                    mistakes.push(format!("{name}: {module} must not use {item}"));
                }
            }
        }
        mistakes.extend(unseen.iter().map(|module| format!("{name}: there is no {module}")));
    }
    assert!(mistakes.is_empty() && imports > 100, "{imports} imports, and {mistakes:#?}");
}
