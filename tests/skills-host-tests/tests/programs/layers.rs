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

/// Collects the paths in a file that start at the crate's root, outside its unit tests.
struct Paths {
    /// How many modules lie between here and the root.
    depth: usize,
    found: Vec<Vec<String>>,
}

impl Paths {
    /// `depth` is that of the module at `path`, which is a file or a folder.
    fn under(path: &Path, depth: usize) -> Vec<Vec<String>> {
        if path.is_dir() {
            let files = fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
            let depth_of = |file: &Path| depth + usize::from(!file.ends_with("mod.rs"));
            return files.flat_map(|file| Self::under(&file, depth_of(&file))).collect();
        }
        let mut paths = Self { depth, found: Vec::new() };
        if path.extension().is_some_and(|extension| extension == "rs") {
            paths.visit_file(&syn::parse_file(&fs::read_to_string(path).unwrap()).unwrap());
        }
        paths.found
    }

    fn add(&mut self, path: Vec<String>) {
        match path.iter().take_while(|it| *it == "super").count() {
            0 if path[0] == "crate" && path.len() > 1 => self.found.push(path[1..].to_vec()),
            supers if supers == self.depth => self.found.push(path[supers..].to_vec()),
            _ => {}
        }
    }

    fn add_tree(&mut self, start: &[String], tree: &UseTree) {
        let with = |name: &dyn ToString| [start, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add_tree(&with(&path.ident), &path.tree),
            UseTree::Name(name) => self.add(with(&name.ident)),
            UseTree::Rename(name) => self.add(with(&name.ident)),
            UseTree::Glob(_) => self.add(with(&"*")),
            UseTree::Group(group) => group.items.iter().for_each(|it| self.add_tree(start, it)),
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_tree(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.add(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    /// `$crate` is left out, since a macro expands where it is used.
    fn visit_macro(&mut self, call: &syn::Macro) {
        let tokens = call.tokens.to_string().replace("$ crate", "").replace("$crate", "");
        for rest in tokens.split("crate :: ").skip(1) {
            let name = rest.split(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap();
            self.found.push(vec![name.to_owned()]);
        }
        visit::visit_macro(self, call);
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_item_mod(&mut self, module: &ItemMod) {
        if module.ident != "tests" {
            self.depth += 1;
            visit::visit_item_mod(self, module);
            self.depth -= 1;
        }
    }
}

#[test]
fn imports_point_down() {
    let (crates, mut mistakes, mut imports) = (layers(), BTreeSet::new(), 0);
    assert_eq!(Vec::from_iter(crates.keys()), [&"skills-core", &"skills-host", &"skills-schema"]);
    for (name, lines) in crates {
        let source = Path::new(ROOT).join(name).join("src");
        let exports = Paths::under(&source.join("lib.rs"), 0);
        // The module or the other crate that defines an item of the root, such as `Executor`.
        let origin = |item: &String| {
            let export = exports.iter().find(|path| path.len() > 1 && path.last() == Some(item));
            let origin = export.and_then(|path| path.iter().find(|it| *it != "self"));
            origin.filter(|_| !lines.contains_key(item.as_str())).unwrap_or(item).clone()
        };
        let mut unseen = BTreeSet::from_iter(lines.keys().copied());
        for path in fs::read_dir(&source).unwrap().map(|entry| entry.unwrap().path()) {
            let module = path.file_stem().unwrap().to_str().unwrap();
            unseen.remove(module);
            let Some(own) = lines.get(module) else {
                mistakes.extend((module != "lib").then(|| format!("{name}: add {module}")));
                continue;
            };
            for used in Paths::under(&path, 1).iter().map(|path| origin(&path[0])) {
                imports += 1;
                let is_below = match lines.get(used.as_str()) {
                    Some(line) => line > own,
                    None => ["skills_contract", "skills_core"].contains(&used.as_str()),
                };
                if used != module && !is_below {
                    mistakes.insert(format!("{name}: {module} must not use {used}"));
                }
            }
        }
        mistakes.extend(unseen.iter().map(|module| format!("{name}: there is no {module}")));
    }
    assert!(mistakes.is_empty() && imports > 100, "{imports} imports, and {mistakes:#?}");
}
